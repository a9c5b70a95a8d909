import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { ROOT } from '../support/sandbox.ts';

const PROGRAM = `import { connect, records } from 'smelt-mapreduce/client';
const closed = await connect();
await closed.close();
await closed.run('words', records(['a'])).catch(({ message }) => console.log(message));
const forgotten = await connect();
console.log(JSON.stringify(await (await forgotten.run('words', records(['b a b']))).collect()));`;

test('the built client starts private sandboxes, which go when they are closed or the program ends', async () => {
  const cwd = folderWith({ 'program.mjs': PROGRAM });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/smelt-mapreduce'));
  const env = { PATH: process.env.PATH, SMELT_DATA: join(cwd, 'none'), TMPDIR: folderWith() };
  const { stdout } = await promisify(execFile)(process.execPath, ['program.mjs'], { cwd, env });
  expect(stdout.split('\n')).toEqual([
    expect.stringContaining('has been closed'),
    '[{"key":"b","value":2},{"key":"a","value":1}]',
    '',
  ]);
  await expect.poll(() => readdirSync(env.TMPDIR)).toEqual([]);
});
