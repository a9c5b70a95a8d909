import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jobs } from '../../shared/model/job.ts';
import { BOOK, countWords, rowsOf } from '../support/books.ts';
import { folderWith, stepFile } from '../support/files.ts';
import { newMongoUri } from '../support/mongod.ts';
import { runCli, startCli } from '../support/sandbox.ts';
import { testStore } from '../support/stores.ts';
import { childrenOf, stillAlive } from './processes.ts';

test('with no sandbox up, a run is exact and leaves no file', async () => {
  const TMPDIR = folderWith();
  const { stdout } = await runCli(['run', 'words', BOOK, '--format', 'jsonl'], { env: { TMPDIR } });
  expect(rowsOf(stdout)).toEqual(countWords([BOOK]));
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test.each(['SIGTERM', 'SIGKILL'] as const)('after %s it leaves no process and no file', async (signal) => {
  const TMPDIR = folderWith();
  const running = startCli(['run', 'words'], { env: { TMPDIR }, input: null });
  await expect.poll(() => childrenOf(running.child.pid).length).toBeGreaterThanOrEqual(4);
  const pids = childrenOf(running.child.pid);
  expect(readdirSync(TMPDIR)).toHaveLength(1);
  running.child.kill(signal);
  await running.ended;
  await expect.poll(() => [...stillAlive(pids), ...readdirSync(TMPDIR)]).toEqual([]);
});

test('on MongoDB it removes its job', async () => {
  const uri = await newMongoUri();
  const { stdout, stderr } = await runCli(['run', 'words', '--mongodb', uri, '--format', 'csv'], { input: 'oak oak' });
  expect(stdout, stderr).toBe('word,count\noak,2\n');
  const store = await testStore({ uri });
  expect(await store.records.list(jobs)).toEqual([]);
  expect(await store.blobs.list('jobs')).toEqual([]);
});

test("it shows what a user's blueprint printed, since the log goes with it", async () => {
  const cwd = folderWith({ 'talk.ts': stepFile("map(line, emit) { console.log('saw', line); emit(line); }") });
  const { stdout, stderr } = await runCli(['run', 'talk.ts', '--format', 'jsonl'], { cwd, input: 'oak' });
  expect(stderr).toContain('talk LOG saw oak');
  expect(stdout).not.toContain('saw');
});

test('--detach needs a sandbox that stays', async () => {
  expect(await runCli(['run', 'words', '--detach'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/ up\n$/),
  });
});
