import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { globSync } from 'tinyglobby';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { ROOT, startSandbox, type TestSandbox } from '../support/sandbox.ts';

const PAGES = globSync(['*.md', 'docs/**/*.md'], { cwd: ROOT }).sort();
const FENCE = /^```(\w*)\n(.*?)^```/gms;

const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');
const proseOf = (page: string) => read(page).replace(FENCE, '');

const blocksOf = (language: string) =>
  PAGES.flatMap((page) =>
    [...read(page).matchAll(FENCE)].filter((block) => block[1] === language).map(([, , code]) => ({ page, code })),
  );

/** Rejects with all that the program printed. */
const execute = (program: string, args: string[], options: object) =>
  promisify(execFile)(program, args, options).catch(({ message, stdout }) => {
    throw new Error(message + stdout);
  });

describe('shell examples', () => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox();
  });
  afterAll(() => sandbox?.stop());

  test.each(blocksOf('sh').map(({ page, code }) => [page, code.split('\n')[0], code]))(
    '%s: %s',
    async (_, __, code) => {
      const cwd = folderWith();
      for (const name of ['README.md', 'manifest.yml', 'examples', 'dist'])
        symlinkSync(join(ROOT, name), join(cwd, name));
      const bin = folderWith();
      symlinkSync(join(ROOT, 'dist/cli/smelt.js'), join(bin, 'smelt'));
      const PATH = [bin, process.env.PATH].join(delimiter);
      const env = { PATH, HOME: cwd, SMELT_DATA: sandbox.data, SMELT_TOKEN: sandbox.token, URL: sandbox.url };
      await execute('bash', ['-euo', 'pipefail', '-c', code], { cwd, env });
    },
  );
});

test('the TypeScript examples pass the strict type check', async () => {
  const examples = blocksOf('ts').map(({ page, code }, index) => [`${page}.${index}.mts`, code]);
  const compilerOptions = { typeRoots: [join(ROOT, 'node_modules/@types')] };
  const config = { extends: join(ROOT, 'tsconfig.json'), compilerOptions, include: ['**/*.mts'] };
  const cwd = folderWith({ ...Object.fromEntries(examples), 'tsconfig.json': JSON.stringify(config) });
  await execute(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], { cwd });
});

test("the guide's unit test passes on the README's blueprint", async () => {
  const cwd = folderWith({
    'tags.ts': blocksOf('ts').find(({ page }) => page === 'README.md').code,
    'test.mjs': blocksOf('js').find(({ code }) => code.includes('checkStable')).code,
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/smelt-mapreduce'));
  await execute(process.execPath, ['test.mjs'], { cwd });
});

const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

test.each(PAGES)('the links of %s lead to a file and a heading', (page) => {
  const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);
  const broken = links.filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(ROOT, target))) return true;
    return anchor && ![...proseOf(target).matchAll(/^#+ (.*)$/gm)].some(([, heading]) => anchorOf(heading) === anchor);
  });
  expect(broken).toEqual([]);
});
