// Large libraries that few jobs or commands use are built once, each into a file of its own, and copied beside the
// bundles that need them. A process parses such a file only when it runs the `import()` that leads to it.
import { writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';

/** Each is written as the source imports it. Of an ES module, only the named exports can be imported. */
const VENDORED = ['mongodb', 'yaml', 'tinyglobby', 'iconv-lite', 'htmlparser2'];

/** These have binaries. `require` honours NODE_PATH, by which the sandbox lends them to an app with no node_modules. */
const NATIVE = ['lmdb', 'esbuild'];

const fileOf = (library: string): string => `vendor-${library.replace(/\W+/g, '-')}.cjs`;

/**
 * Leaves the vendored and the native libraries out of a bundle, which loads them with `require` instead.
 * `folder` is where the vendored ones lie, as a path from the bundle.
 */
export const requireLibraries = (folder = '.'): Plugin => ({
  name: 'require-libraries',
  setup(bundler): void {
    const filter = new RegExp(`^(${[...VENDORED, ...NATIVE].join('|')})$`);
    bundler.onResolve({ filter: /./, namespace: 'required' }, ({ path }) => ({ path, external: true }));
    bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: 'required' }));
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require('${NATIVE.includes(path) ? path : `${folder}/${fileOf(path)}`}');`,
    }));
  },
});

/** Writes each vendored library beside the bundles that require it, and returns what went into those files. */
export async function writeVendored(bundles: Metafile[], options: BuildOptions): Promise<Metafile> {
  const copies = new Set(
    bundles
      .flatMap(({ outputs }) => Object.entries(outputs))
      .flatMap(([bundle, { imports }]) => imports.map(({ path }) => join(dirname(bundle), path))),
  );
  const { outputFiles, metafile } = await build({
    ...options,
    entryPoints: VENDORED.map((library) => ({ in: library, out: basename(fileOf(library), '.cjs') })),
    outdir: 'vendor',
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    // Names stay, since libraries and stack traces use those of classes and functions.
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'none',
    lineLimit: 200,
    write: false,
    metafile: true,
  });
  const written: Metafile = { inputs: metafile.inputs, outputs: {} };
  for (const { path, contents } of outputFiles) {
    for (const copy of [...copies].filter((each) => basename(each) === basename(path))) {
      await writeFile(copy, contents);
      written.outputs[copy] = metafile.outputs[`vendor/${basename(path)}`];
    }
  }
  return written;
}
