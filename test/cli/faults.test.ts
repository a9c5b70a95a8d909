import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Status } from '../../shared/jobs/status.ts';
import { BOOK, countWords, rowsOf } from '../support/books.ts';
import { folderWith } from '../support/files.ts';
import { newMongoUri } from '../support/mongod.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';

const LINES = 20_000;

/** Crawls until the gate's file exists, so that a test decides how long the job lasts. */
const gated = (gate: string) => `import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { mapReduce } from 'smelt-mapreduce';
export default mapReduce({
  async map(line, emit) {
    if (!existsSync(${JSON.stringify(gate)})) await setTimeout(20);
    emit(Number(line) % 2, Number(line));
  },
  combine: (a: number, b: number) => a + b,
});`;

describeStores('in mid-job', (kind) => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
    await sandbox.scale('mapper', 1);
  });
  afterAll(() => sandbox?.stop());

  const status = async () => (await (await sandbox.api('/api/status')).json()) as Status;
  const busyMappers = async () =>
    (await status()).workers.filter(({ role, tasks }) => role === 'mapper' && tasks.length > 0);

  /** Starts a job, and returns how to let it finish and check its sums. */
  async function startGatedJob() {
    const cwd = folderWith({ 'in.txt': Array.from({ length: LINES }, (_, index) => `${index + 1}\n`).join('') });
    writeFileSync(join(cwd, 'gated.ts'), gated(join(cwd, 'gate')));
    const running = sandbox.start(['run', 'gated.ts', 'in.txt', '--chunk-size', '32', '--format', 'jsonl'], { cwd });
    await expect.poll(async () => (await busyMappers())[0]?.tasks[0].label).toMatch(/^map/);
    return async () => {
      writeFileSync(join(cwd, 'gate'), '');
      const { stdout, stderr } = await running.ended;
      const half = LINES / 2;
      expect(rowsOf(stdout), stderr).toEqual([
        [0, half * (half + 1)],
        [1, half * half],
      ]);
    };
  }

  test('mappers scale from 1 to 6, to none and back, and nothing is lost', async () => {
    const finish = await startGatedJob();
    await sandbox.cli(['scale', 'mapper', '-i', '6']);
    await expect.poll(busyMappers, { interval: 200 }).toHaveLength(6);
    await sandbox.cli(['scale', 'mapper', '-i', '0']);
    await expect.poll(async () => (await status()).jobs[0].waitingFor).toMatch(/mapper/);
    await Promise.all([finish(), sandbox.cli(['scale', 'mapper', '-i', '1'])]);
  });

  test('a mapper killed in mid-task changes nothing', async () => {
    const finish = await startGatedJob();
    await sandbox.kill('mapper');
    await finish();
  });

  test('an upload from a pipe outlasts every web instance', async () => {
    const copies = 15;
    const half = `${readFileSync(BOOK)}\n`.repeat(copies);
    const running = sandbox.start(['run', 'words', '--format', 'jsonl'], { input: null });
    running.child.stdin.write(half);
    const arrived = async () =>
      (await (await sandbox.api('/api/jobs?state=open')).json()).jobs[0]?.input.arriving?.bytes ?? 0;
    await expect.poll(arrived).toBeGreaterThan(0);
    await Promise.all([sandbox.kill('web', 0), sandbox.kill('web', 1)]);
    running.child.stdin.end(half);
    const { stdout, stderr } = await running.ended;
    expect(rowsOf(stdout), stderr).toEqual(countWords([BOOK], 2 * copies));
  });
});
