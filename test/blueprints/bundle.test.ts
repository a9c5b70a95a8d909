import { join } from 'node:path';
import { JobFailed, run } from 'smelt-mapreduce/testing';
import { expect, test } from 'vitest';
import { folderWith, stepFile } from '../support/files.ts';
import { problemsIn, read } from './reading.ts';

const importing = (name: string) =>
  `import thing from '${name}';\n${stepFile('map: (line, emit) => emit(thing(line)),')}`;

test('imports, JSON, npm packages of both kinds and Node modules are all there when it runs', async () => {
  const folder = folderWith({
    'job.ts': `import shout from 'shout';\nimport { twice } from './lib/twice';\nimport words from './words.json';\n${stepFile(
      "async map(line, emit) { emit(shout(twice(line)) + words[0] + (await import('node:path')).posix.sep); },",
    )}`,
    'lib/twice.ts': "export { twice } from 'twice';",
    'words.json': '["é"]',
    'node_modules/shout/index.js':
      "try { require('optional'); } catch {}\nmodule.exports = (text) => require('util').format('%s!', text);",
    'node_modules/twice/package.json': '{ "type": "module", "exports": "./main.js" }',
    'node_modules/twice/main.js':
      "import { createRequire } from 'node:module';\ncreateRequire(import.meta.url);\nexport const twice = (text) => text + text;",
  });
  expect((await run(join(folder, 'job.ts'), ['ha'])).rows).toEqual([{ key: null, value: 'haha!é/' }]);
});

test.each([
  [
    'createRequire',
    "import { createRequire } from 'module';\nconst require = createRequire(import.meta.url);\nconst word = require('../data/word.json');\nexport default (line) => (line ? word : require('optional'));",
  ],
  [
    '__dirname',
    "const text = require('fs').readFileSync(require('path').join(__dirname, '..', 'data', 'word.json'), 'utf8');\nmodule.exports = () => JSON.parse(text);",
  ],
  [
    'import.meta.url',
    "import { readFile } from 'node:fs/promises';\nexport default async () => JSON.parse(await readFile(new URL('../data/word.json', import.meta.url)));",
  ],
  [
    'a callback',
    "const { readFile } = require('fs');\nmodule.exports = () => require('util').promisify(readFile)(__dirname + '/../data/word.json').then(JSON.parse);",
  ],
])('a package reads a file beside itself with %s', async (_, source) => {
  const files = {
    'job.ts': `import word from 'word/lib/main.js';\n${stepFile('map: async (line, emit) => emit(await word(line)),')}`,
    'node_modules/word/lib/main.js': source,
    'node_modules/word/data/word.json': '"é"',
  };
  expect((await run(join(folderWith(files), 'job.ts'), ['a'])).rows).toEqual([{ key: null, value: 'é' }]);
  expect((await read(files)).code).toBe((await read(files)).code);
});

test.each([
  ["require('fs').readdirSync(__dirname);", 'The package odd looks for "node_modules/odd" as it runs'],
  ["require('fs').existsSync(__dirname + '/' + process.arch);", 'The package odd looks for'],
  ['require(process.arch);', 'The package odd failed while the blueprint was loading: Error: Cannot find module'],
])('a package that cannot work is named: %s', async (source, message) => {
  expect(await problemsIn({ 'job.ts': importing('odd'), 'node_modules/odd/index.js': source })).toEqual([
    expect.stringContaining(message),
  ]);
});

test('a blueprint that reads a file beside itself is told of side files', async () => {
  const source = `require('fs').readFileSync(__dirname + '/list.txt');\n${stepFile('map() {},')}`;
  expect(await problemsIn({ 'job.ts': source, 'list.txt': '' })).toEqual([
    expect.stringMatching(/^job.ts:1: .*"list.txt".*--side-file/),
  ]);
});

test('CommonJS works too', async () => {
  const source =
    "const { mapReduce } = require('smelt-mapreduce');\nmodule.exports = mapReduce({ map: (line, emit) => emit(line) });";
  expect((await run(join(folderWith({ 'job.js': source }), 'job.js'), ['a'])).rows).toEqual([
    { key: null, value: 'a' },
  ]);
});

test('the same sources give the same code in any folder, and other sources do not', async () => {
  const files = { 'job.ts': stepFile('map() {},') };
  const { code } = await read(files);
  expect((await read(files)).code).toBe(code);
  expect((await read({ 'job.ts': stepFile('map: (line, emit) => emit(line),') })).code).not.toBe(code);
});

test.each([
  ['Résumé words (2).ts', 'Resume-words-2'],
  ['2024.report.js', 'report'],
  ['日本.mts', 'blueprint'],
])('%s is named %s', async (file, name) => {
  expect((await read({ [file]: stepFile('map() {},') })).descriptor.name).toBe(name);
});

test("a stack has the user's own lines, and no others", async () => {
  const folder = folderWith({
    'my jöb.ts': `import { check } from './lib/check.ts';\n${stepFile('map(line: string) {\n  check(line);\n},')}`,
    'lib/check.ts':
      "import fail from 'fail';\ntype Line = string;\n\nexport function check(line: Line): void {\n  fail(line);\n}",
    'node_modules/fail/index.js': 'module.exports = (message) => { throw new Error(message); };',
  });
  const error = await run(join(folder, 'my jöb.ts'), ['egg']).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(JobFailed);
  expect(error.failure.stack).toBe('    at check (lib/check.ts:5:3)\n    at map (my jöb.ts:5:3)');
});

test.each([
  [{ 'job.ts': stepFile('map(line) {\n  if line\n},') }, 'job.ts:4: Syntax error: Expected "(" but found "line"'],
  [
    { 'job.ts': importing('left-pad/x') },
    'job.ts:1: Could not resolve "left-pad/x". Install it beside the blueprint: npm install left-pad',
  ],
  [
    { 'job.ts': "import { mapreduce } from 'smelt-mapreduce';\nexport default mapreduce({});" },
    'job.ts:1: smelt-mapreduce does not export "mapreduce". Did you mean "mapReduce"?',
  ],
  [
    { 'job.ts': `await 1;\n${stepFile('map() {},')}` },
    'job.ts:1: A blueprint cannot await at its top level. Move that into an async setup().',
  ],
  [
    { 'job.ts': stepFile('map() {},').replace('default', 'const job =') },
    'job.ts:1: The file has no default export. Write: export default job;',
  ],
  [
    { 'job.ts': 'export default { map() {} };' },
    'job.ts:1: The default export is not a blueprint. Write: export default mapReduce({ … });',
  ],
  [
    { 'job.ts': stepFile('map() {},\nreducer() {},') },
    'job.ts:4: mapReduce() has no option "reducer". Did you mean "reduce"?',
  ],
  [{ 'job.ts': '\nJSON.parse("");' }, 'job.ts:2: SyntaxError: Unexpected end of JSON input'],
])('a mistake has its place: %#', async (files, message) => {
  expect(await problemsIn(files)).toEqual([message]);
});

test.each([
  [
    'a binary that it requires',
    { 'index.js': "module.exports = require('./build/fast.node');", 'build/fast.node': '' },
  ],
  ['one that is not built', { 'index.js': "module.exports = require('./build/fast.node');", 'binding.gyp': '{}' }],
  [
    'one that it finds as it runs',
    { 'index.js': 'module.exports = require(process.arch);', 'prebuilds/linux-x64/a': '' },
  ],
  [
    'one in a package for each platform',
    { 'index.js': '', 'package.json': '{"optionalDependencies":{"@x/linux-x64":"1"}}' },
  ],
])('a native dependency is refused by name, with %s', async (_, files) => {
  const installed = Object.entries(files).map(([path, text]) => [`node_modules/@iron/fast/${path}`, text]);
  expect(await problemsIn({ 'job.ts': importing('@iron/fast'), ...Object.fromEntries(installed) })).toEqual([
    expect.stringMatching(/^job.ts: @iron\/fast is a native dependency/),
  ]);
});

test.each([
  ['job.ts', Buffer.from(stepFile('map: (line, emit) => emit(/é/.test(line)),'), 'latin1'), 3],
  ['job.ts', Buffer.from(`\ufeff${stepFile('map() {},')}`, 'utf16le'), 1],
  ['job.yml', Buffer.from('steps:\n  a: { use: words, params: { stop-words: für } }', 'latin1'), 2],
])('%s is refused if it is not UTF-8', async (file, bytes, line) => {
  expect(await problemsIn({ [file]: bytes })).toEqual([`${file}:${line}: This file is not UTF-8. Save it as UTF-8.`]);
});
