import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { ROOT } from '../support/sandbox.ts';

// A user's shell has nothing of the npm that runs these tests, nor this checkout's programs on its PATH.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_(registry|cache))|SMELT_|NODE_)/.test(name)),
  ),
  PATH: process.env.PATH?.replace(/[^:]*node_modules[^:]*:/g, ''),
  SMELT_DATA: 'data',
};

const shell = async (cwd: string, line: string) =>
  (await promisify(execFile)('bash', ['-ec', line], { cwd, env })).stdout;

/** Packing builds, which must not happen under the other tests' feet. */
async function copyOfCheckout() {
  const copy = folderWith();
  const files = (await shell(ROOT, 'git ls-files -z --cached --others --exclude-standard')).split('\0');
  for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(copy, file));
  return copy;
}

async function tarball() {
  const copy = await copyOfCheckout();
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  await shell(copy, 'npm pack');
  const file = join(copy, readdirSync(copy).find((name) => name.endsWith('.tgz')) ?? '');
  // It is about 7 MB. Each app carries its own copy of its libraries, and the mapper's PDF.js and character maps take 1.1 MB.
  expect(statSync(file).size).toBeLessThan(8 << 20);
  return file;
}

async function gitUrl() {
  const copy = await copyOfCheckout();
  await shell(copy, 'git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm Copy');
  return `git+file://${copy}`;
}

const PROJECT = {
  'package.json': '{ "private": true, "type": "module" }',
  'tsconfig.json': JSON.stringify({ compilerOptions: { strict: true, module: 'nodenext', noEmit: true, types: [] } }),
  'lengths.ts': `import { mapReduce, sum } from 'smelt-mapreduce';
import { run } from 'smelt-mapreduce/testing';
export default mapReduce({ map: (line, emit) => emit(line.length, 1), combine: sum });
// @ts-expect-error A line is a string.
export const wrong = () => mapReduce({ map: (line, emit) => emit(line.toFixed()) });
// @ts-expect-error This is no blueprint.
export const alsoWrong = () => run(1, []);`,
};

test.each([
  ['a tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s, it runs, has its types and can be deployed', { timeout: 600_000 }, async (_, source) => {
  const project = folderWith(PROJECT);
  await shell(project, `npm install --prefer-offline --no-audit --no-fund ${await source()}`);
  expect(await shell(project, 'echo ccc a ccc | npx smelt run words --format csv')).toBe('word,count\nccc,2\na,1\n');
  await shell(project, `node ${ROOT}/node_modules/typescript/bin/tsc`);
  expect(await shell(project, 'npx smelt new tags; npm test --prefix tags')).toMatch(/pass [1-9]/);

  const elsewhere = folderWith();
  await shell(project, `npx smelt export ${elsewhere}`);
  expect(readFileSync(join(elsewhere, 'manifest.yml'))).toEqual(readFileSync(join(ROOT, 'manifest.yml')));
  const args = ['up', '--port', '0', '--manifest', join(elsewhere, 'manifest.yml')];
  const up = spawn('node_modules/.bin/smelt', args, { cwd: project, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(up, 'exit');
  onTestFinished(async () => void (up.kill() && (await ended)));
  await Promise.race([once(up.stdout, 'data'), ended]);
  expect(await shell(project, 'echo ccc | npx smelt run lengths.ts --format jsonl')).toBe('{"key":3,"value":1}\n');
  expect(await shell(project, 'npx smelt jobs')).toMatch(/lengths +done/);
});
