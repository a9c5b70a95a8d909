import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { BuildFailure, BuildOptions, Message, Plugin } from 'esbuild';
import { assertNoProblems, BlueprintError, type Problem } from '../../platform/validation/problems.ts';
import { suggest } from '../../platform/validation/suggest.ts';
import { BUNDLE_ROOT, type BundledFiles, FILES_COMMENT } from '../bundled-files.ts';
import * as api from '../index.ts';
import { PACKAGE } from '../load.ts';
import { modulePaths, pathDefinitions } from './module-paths.ts';
import { checkUtf8 } from './utf8.ts';

/** Bundles a blueprint's file with all that it imports, as `load.ts` takes it. Throws a `BlueprintError`. */
export function bundleFile(file: string): Promise<string> {
  return bundle(dirname(file), { entryPoints: [`./${basename(file)}`] });
}

/** Bundles the steps of a pipeline. `files` has each step's file, relative to `folder`. */
export function bundleSteps(folder: string, files: ReadonlyMap<string, string>): Promise<string> {
  const entries = [...files].map(([step, file]) => `[${JSON.stringify(step)}]: () => require(${JSON.stringify(file)})`);
  const contents = `export const modules = { ${entries.join(', ')} };`;
  return bundle(folder, { stdin: { contents, resolveDir: realpathSync(folder), sourcefile: 'smelt:steps' } });
}

/** Stands in for the API and names its exports, so that a misspelt import is an error with a line. */
const runningApi: Plugin = {
  name: 'running-api',
  setup(bundler): void {
    bundler.onResolve({ filter: new RegExp(`^${PACKAGE}$`) }, ({ namespace }) =>
      namespace === 'smelt' ? { path: PACKAGE, external: true } : { path: PACKAGE, namespace: 'smelt' },
    );
    bundler.onLoad({ filter: /./, namespace: 'smelt' }, () => ({
      contents: `export const { ${Object.keys(api).sort().join(', ')} } = require('${PACKAGE}');`,
    }));
  },
};

async function bundle(folder: string, entry: BuildOptions): Promise<string> {
  const { default: esbuild } = await import('esbuild');
  const files: BundledFiles = {};
  const { outputFiles, metafile } = await esbuild
    .build({
      ...entry,
      // Paths in the code and its map are relative to this, so the hash does not depend on where the folder is.
      absWorkingDir: realpathSync(folder),
      outfile: 'bundle.js',
      write: false,
      bundle: true,
      metafile: true,
      format: 'cjs',
      platform: 'node',
      target: 'node20.19',
      charset: 'utf8',
      sourcemap: 'inline',
      sourcesContent: false,
      supported: { 'dynamic-import': false },
      define: pathDefinitions(`${BUNDLE_ROOT}/blueprint.js`),
      loader: { '.node': 'empty' },
      plugins: [runningApi, modulePaths(files)],
      logLevel: 'silent',
    })
    .catch((failure: Partial<BuildFailure>) => {
      if (!failure.errors) throw failure;
      assertNoProblems(
        checkInputs(
          folder,
          failure.errors.flatMap(({ location }) => location?.file ?? []),
        ),
      );
      throw new BlueprintError(failure.errors.map((error) => problemOf(folder, error)));
    });
  assertNoProblems(checkInputs(folder, Object.keys(metafile.inputs)));
  return withFiles(outputFiles[0].text, files);
}

/** Adds the files before the source map, which must stay last. They are sorted, so that the same sources give the same bytes. */
function withFiles(code: string, files: BundledFiles): string {
  const paths = Object.keys(files).sort();
  if (paths.length === 0) return code;
  const mapAt = code.lastIndexOf('\n//# sourceMappingURL=');
  return code.slice(0, mapAt) + FILES_COMMENT + JSON.stringify(files, paths) + code.slice(mapAt);
}

function problemOf(folder: string, { text, location }: Message): Problem {
  const place =
    location && !location.file.includes('smelt:') ? `${join(folder, location.file)}:${location.line}` : undefined;
  const unresolved = /^Could not resolve "(@[^/"]+\/[^/"]+|[^./"][^/"]*)/.exec(text)?.[1];
  if (unresolved) return { place, message: `${text}. Install it beside the blueprint: npm install ${unresolved}` };
  if (text.startsWith('Top-level await')) {
    return { place, message: 'A blueprint cannot await at its top level. Move that into an async setup().' };
  }
  const misspelt = /^No matching export in "smelt:.*"(.+)"$/.exec(text)?.[1];
  if (misspelt)
    return { place, message: `${PACKAGE} does not export "${misspelt}". ${suggest(misspelt, Object.keys(api))}` };
  return { place, message: /^(Expected|Unexpected|Unterminated)/.test(text) ? `Syntax error: ${text}` : text };
}

/** What esbuild would pass over in silence, or report only by its effects. */
function checkInputs(folder: string, files: string[]): Problem[] {
  const own = new Set(files.filter((file) => !/^smelt:|node_modules\/|\.node$/.test(file)));
  const real = realpathSync(folder);
  return [
    ...nativeDependencies(real, files),
    ...[...own].flatMap((file) => checkUtf8(join(folder, file), readFileSync(resolve(real, file)))),
  ];
}

/** Most native packages find their binary only when they run, so the package is judged and not its imports. */
function nativeDependencies(folder: string, files: string[]): Problem[] {
  const roots = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const native = [
    ...[...roots].filter((root) => isNative(resolve(folder, root))),
    ...files
      .filter((file) => file.endsWith('.node'))
      .map((file) => [...roots].find((root) => file.startsWith(`${root}/`)) ?? file),
  ];
  return [...new Set(native.map((path) => path.split('node_modules/').at(-1)))].map((name) => ({
    message: `${name} is a native dependency, which cannot travel to the workers. Use one in plain JavaScript instead.`,
  }));
}

function isNative(root: string): boolean {
  if (['binding.gyp', 'prebuilds'].some((name) => existsSync(join(root, name)))) return true;
  if (!existsSync(join(root, 'package.json'))) return false;
  const {
    gypfile,
    napi,
    binary,
    optionalDependencies = {},
  } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  return (
    Boolean(gypfile ?? napi ?? binary) ||
    Object.keys(optionalDependencies).some((name) => /linux-(x64|arm64)/.test(name))
  );
}
