// Large libraries that few jobs or commands use are built once, each into a file of its own, and copied beside the
// bundles that need them. A process parses such a file only when it runs the `import()` that leads to it.
import { writeFile } from 'node:fs/promises';
import { basename, dirname, join, posix } from 'node:path';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import * as stopword from 'stopword';
import { LIBRARY_FILE_SOURCES, libraryFilesModule } from './library-files.ts';
import { limitPdfStreams } from './pdf-limits.ts';

/**
 * Synchronous code uses these, so no `import()` leads to them. Each gives the source of a module that stands in for the
 * library, and evaluates `load` only when one of its exports is used.
 */
const STAND_INS: Record<string, (load: string) => string> = {
  'string-width': (load) => `module.exports = (text) => ${load}.default(text);`,
  stopword: (load) =>
    `module.exports = { ${Object.keys(stopword).map((name) => `get '${name}'() { return ${load}['${name}']; }`)} };`,
};

/** Each is written as the source imports it. Of an ES module, only the named exports can be imported. */
const VENDORED = ['mongodb', 'yaml', 'tinyglobby', 'iconv-lite', 'hyparquet-writer', ...Object.keys(STAND_INS)];

/** Stands for shared/formats/library-files.ts. */
const LIBRARY_FILES = 'library-files';

/** Only mappers read a job's files. The package holds these once, in the mapper's folder, and the test kit uses them there. */
const FOR_FILES = [
  'htmlparser2',
  'unpdf/pdfjs',
  ...'assemble column convert datapage encoding metadata snappy'.split(' ').map((part) => `hyparquet/src/${part}.js`),
  LIBRARY_FILES,
];
const MAPPER_FOLDER = 'dist/apps/mapper';

/** These have binaries. `require` honours NODE_PATH, by which the sandbox lends them to an app with no node_modules. */
const NATIVE = ['lmdb', 'esbuild'];

/** CommonJS has no `import.meta`, which ES modules among the sources use. */
export const AS_COMMON_JS: BuildOptions = {
  format: 'cjs',
  define: { 'import.meta.url': 'importMetaUrl' },
  banner: { js: "'use strict';const importMetaUrl = require('node:url').pathToFileURL(__filename).href;" },
};

const fileOf = (library: string): string => `vendor-${library.replace(/\W+/g, '-')}.cjs`;

/**
 * Leaves the vendored and the native libraries out of a bundle, which loads them with `require` instead.
 * `folder` is where the vendored ones lie, as a path from the bundle.
 */
export const requireLibraries = (folder = '.'): Plugin => ({
  name: 'require-libraries',
  setup(bundler): void {
    const filter = new RegExp(`^(${[...VENDORED, ...FOR_FILES, ...NATIVE].join('|')})$`);
    const folderOf = (library: string): string =>
      FOR_FILES.includes(library)
        ? posix.relative(bundler.initialOptions.outdir as string, MAPPER_FOLDER) || '.'
        : folder;
    bundler.onResolve({ filter: /\/library-files\.ts$/ }, () => ({ path: LIBRARY_FILES, namespace: 'required' }));
    bundler.onResolve({ filter: /./, namespace: 'required' }, ({ path }) => ({ path, external: true }));
    bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: 'required' }));
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => {
      const load = `require('${NATIVE.includes(path) ? path : `${folderOf(path)}/${fileOf(path)}`}')`;
      return { contents: STAND_INS[path]?.(load) ?? `module.exports = ${load};` };
    });
  },
});

const packLibraryFiles: Plugin = {
  name: 'pack-library-files',
  setup(bundler): void {
    const namespace = LIBRARY_FILES;
    bundler.onResolve({ filter: /^library-files$|^node_modules\// }, ({ path }) => ({ path, namespace }));
    const credits = LIBRARY_FILE_SOURCES.map((path) => `require('${path}');`).join('');
    bundler.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: path === LIBRARY_FILES ? credits + libraryFilesModule() : '',
    }));
  },
};

/** Writes each vendored library beside the bundles that require it, and returns what went into those files. */
export async function writeVendored(bundles: Metafile[], options: BuildOptions): Promise<Metafile> {
  const copies = new Set(
    bundles
      .flatMap(({ outputs }) => Object.entries(outputs))
      .flatMap(([bundle, { imports }]) => imports.map(({ path }) => join(dirname(bundle), path))),
  );
  const { outputFiles, metafile } = await build({
    ...options,
    plugins: [packLibraryFiles, limitPdfStreams],
    entryPoints: [...VENDORED, ...FOR_FILES].map((library) => ({
      in: library,
      out: basename(fileOf(library), '.cjs'),
    })),
    outdir: 'vendor',
    outExtension: { '.js': '.cjs' },
    ...AS_COMMON_JS,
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
