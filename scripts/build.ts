// Builds dist/: a self-contained folder for each app, the `smelt` command and the library. `--no-types` is quicker.
// npm runs it as `prepare`, except under `npx smelt`, which prepares a checkout anew for every command.
import { execFileSync } from 'node:child_process';
import { cp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { type BuildOptions, build as esbuild, type Metafile, type Plugin } from 'esbuild';
import { BUILTINS } from '../cli/blueprints/builtins.ts';
import { BYTECODE_FILE } from '../cli/bytecode.ts';
import smelt from '../package.json' with { type: 'json' };
import { writeNotices } from './notices.ts';
import { AS_COMMON_JS, requireLibraries, writeVendored } from './vendor.ts';

/** What went into each file that has been built, from which the licence notices are made. */
const builds: Metafile[] = [];

async function build(options: BuildOptions): Promise<void> {
  builds.push((await esbuild({ ...options, metafile: true })).metafile);
}

const describedBuiltins: Plugin = {
  name: 'described-builtins',
  setup(bundler): void {
    bundler.onLoad({ filter: /cli[/\\]blueprints[/\\]builtins\.ts$/ }, () => ({
      contents: `export const BUILTINS = JSON.parse(${JSON.stringify(JSON.stringify(BUILTINS))});`,
    }));
  },
};

const FOR_NODE: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

const REQUIRE = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";

/** Code behind an `import()` gets a chunk of its own, so that a process parses only what it uses. */
async function bundle(outdir: string, entryPoints: Record<string, string>, librariesIn?: string): Promise<void> {
  await build({
    ...FOR_NODE,
    entryPoints,
    outdir,
    splitting: true,
    format: 'esm',
    banner: { js: REQUIRE },
    plugins: [requireLibraries(librariesIn), describedBuiltins],
  });
}

/** Of every function in the source. V8 would leave out those that have yet to run. */
function bytecodeOf(source: string): Buffer {
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename: 'command.js' });
  // V8 refuses bytecode that was saved under other flags.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

/**
 * The command's start is part of every job's time, so it is one CommonJS file: Node takes far longer over the same code
 * as dozens of ES modules. Code behind an `import()` still runs only when it is asked for.
 */
async function buildCommand(): Promise<void> {
  const common: BuildOptions = {
    ...FOR_NODE,
    outdir: 'dist/cli',
    ...AS_COMMON_JS,
    minifyWhitespace: true,
    lineLimit: 200,
    supported: { 'dynamic-import': false },
    plugins: [requireLibraries(), describedBuiltins],
  };
  await build({
    ...common,
    entryPoints: { smelt: 'cli/launch.ts', 'inspect-thread': 'cli/blueprints/inspect-thread.ts' },
  });
  // One function, for launch.ts to call.
  const wrapper = { banner: { js: `(function (require, __filename) {${common.banner?.js}` }, footer: { js: '})' } };
  await build({ ...common, ...wrapper, entryPoints: { command: 'cli/smelt.ts' } });
  await writeFile(`dist/cli/${BYTECODE_FILE}`, bytecodeOf(await readFile('dist/cli/command.js', 'utf8')));
  await writeFile('dist/cli/package.json', '{ "type": "commonjs" }\n');
}

/** One function, not a module: V8 checks a module's every variable at each use, but compiles a function's in as constants. */
async function buildThread(app: string): Promise<void> {
  await build({
    ...FOR_NODE,
    entryPoints: ['shared/worker/thread.ts'],
    outdir: `dist/apps/${app}`,
    format: 'iife',
    define: { 'import.meta.url': 'importMetaUrl' },
    banner: { js: `${REQUIRE}const importMetaUrl = import.meta.url;` },
    plugins: [requireLibraries()],
  });
}

async function buildApp(name: string): Promise<void> {
  const folder = `dist/apps/${name}`;
  await bundle(folder, { main: `${name}/main.ts` });
  const description = {
    name: `smelt-${name}`,
    version: smelt.version,
    private: true,
    type: 'module',
    // The Node buildpack ships only these, and fails staging on a range that neither meets.
    engines: { node: '22.x || 24.x' },
    scripts: { start: 'exec node main.js' },
  };
  await writeFile(`${folder}/package.json`, `${JSON.stringify(description, null, 2)}\n`);
}

async function buildPages(): Promise<void> {
  await cp('web/assets', 'dist/apps/web/public', { recursive: true });
  await cp('web/views', 'dist/apps/web/views', { recursive: true });
  const scripts = (await readdir('web/browser')).filter((file) => file.endsWith('.ts'));
  await build({
    entryPoints: scripts.map((file) => `web/browser/${file}`),
    outdir: 'dist/apps/web/public',
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2022',
    minify: true,
    logLevel: 'warning',
  });
}

function buildTypes(): void {
  const tsc = fileURLToPath(import.meta.resolve('typescript/bin/tsc'));
  execFileSync(process.execPath, [tsc, '--project', 'scripts/tsconfig.types.json'], { stdio: 'inherit' });
}

const LIBRARY = {
  index: 'shared/blueprints/index.ts',
  testing: 'shared/blueprints/testing.ts',
  client: 'cli/client/index.ts',
};

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const withTypes = !process.argv.includes('--no-types');
for (const folder of ['apps', 'cli', 'lib', ...(withTypes ? ['types'] : [])]) {
  await rm(`dist/${folder}`, { recursive: true, force: true });
}
await Promise.all([
  buildApp('web'),
  buildPages(),
  buildApp('mapper'),
  buildThread('mapper'),
  buildApp('reducer'),
  buildThread('reducer'),
  buildApp('notifier'),
  buildCommand(),
  // The library uses the command's copies of the large libraries.
  bundle('dist/lib', LIBRARY, '../cli'),
]);
builds.push(await writeVendored(builds, FOR_NODE));
for (const app of await readdir('dist/apps')) writeNotices(`dist/apps/${app}`, builds);
writeNotices('dist', builds);
if (withTypes) buildTypes();
