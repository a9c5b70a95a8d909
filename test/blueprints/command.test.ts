import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Client, connect, file as named, records } from 'smelt-mapreduce/client';
import { checkStable, file, run } from 'smelt-mapreduce/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

const SPLIT = `awk '{ for (i = 1; i <= NF; i++) print $i "\\t1" }'`;
const ADD = `awk -F '\\t' '$1 != key && NR > 1 { print key "\\t" n; n = 0 } { key = $1; n += $2 } END { if (NR) print key "\\t" n }'`;

const pairsOf = (rows) => rows.map(({ key, value }) => `${key}=${value}`);

describe('the contract', () => {
  const pairs = async (params: object, input: unknown[]) => pairsOf((await run('command', input, { params })).rows);

  test('a line splits at its first tab, and rows go by key and then in input order', async () => {
    const lines = ['😀\t1', 'b\t2\t3', '\uffee', 'a\t9', 'b\t1'];
    const sorted = ['a=9', 'b=2\t3', 'b=1', '\uffee=', '😀=1'];
    expect(await pairs({}, lines)).toEqual(sorted);
    expect(await pairs({ reduce: 'cat', 'single-reducer': true }, lines)).toEqual(sorted);
    expect(await pairs({ combine: 'cat', reduce: 'NONE' }, lines)).toEqual(sorted);
    expect(await pairs({ reduce: 'NONE' }, lines)).toEqual(['😀=1', 'b=2\t3', '\uffee=', 'a=9', 'b=1']);
  });

  test('map is told its file, and may end its lines in any way', async () => {
    const map = `while read -r line; do printf '%s\\t%s\\r\\n' "$mapreduce_map_input_file" $line; done; printf z`;
    expect(await pairs({ map }, [file('a', '1\r\n'), file('b', '2')])).toEqual(['a=1', 'b=2', 'z=', 'z=']);
  });

  test('the answer does not depend on how the work is cut', async () => {
    await checkStable('command', ['b a b', 'a b'], { params: { map: SPLIT, combine: ADD, reduce: ADD } });
  });
});

describe('on workers', () => {
  let sandbox: TestSandbox;
  let smelt: Client;
  beforeAll(async () => {
    sandbox = await startSandbox({ env: { SMELT_MAX_ATTEMPTS: '1' } });
    smelt = await connect({ data: sandbox.data });
  });
  afterAll(() => sandbox?.stop());

  const start = (params: object, lines = ['a'], options = {}) =>
    smelt.run('command', records(lines), { params, ...options });
  const failureOf = async (params: object, lines?: string[]) =>
    (await (await start(params, lines)).wait().catch((error) => error)).job.failure;
  const isAlive = (pid: string) =>
    existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  const pidsIn = async (path: string, count: number) => {
    const read = () => (existsSync(path) ? readFileSync(path, 'utf8').trim().split(/\s+/) : []);
    await expect.poll(read).toHaveLength(count);
    return read();
  };

  test('side files, setup, counters and the log, over many tasks', async () => {
    const folder = folderWith({ 'split.sh': `#!/bin/sh\n${SPLIT} < /dev/stdin\n` });
    const lines = Array.from({ length: 30_000 }, (_, index) => `all w${index % 1000}`);
    const params = {
      setup: `echo $PPID >> ${folder}/setups; echo installed; echo ready > state`,
      map: 'grep -q ready state && ./split.sh',
      combine: ADD,
      reduce: `echo reporter:counter:runs,reduce,2 > /dev/stderr; echo noted >&2; ${ADD}`,
    };
    const job = await start(params, lines, { sideFiles: [join(folder, 'split.sh')], chunkSize: 50_000 });
    const rows = pairsOf(await job.collect());
    expect([rows.length, ...rows.slice(0, 3)]).toEqual([1001, 'all=30000', 'w0=30', 'w1=30']);
    expect((await job.counters())['runs.reduce']).toBeGreaterThanOrEqual(2);
    const workers = new Set((await job.wait()).timeline.map(({ worker }) => worker));
    expect(readFileSync(join(folder, 'setups'), 'utf8').trim().split('\n').length).toBeLessThanOrEqual(workers.size);
    expect((await sandbox.cli(['logs', job.id])).stdout).toMatch(/LOG installed.*ERROR noted/s);
  });

  test('it stands in a pipeline, and takes rows as lines', async () => {
    const yaml = `steps:\n  count: { use: words }\n  swap: { use: command, params: { map: "awk '{ print $2, $1 }'" } }`;
    const job = await smelt.run(join(folderWith({ 'p.yml': yaml }), 'p.yml'), named('in.txt', 'oak elm oak'));
    expect(pairsOf(await job.collect())).toEqual(['1 elm=', '2 oak=']);
  });

  test("a program gets none of the instance's variables, and its folder goes with the job", async () => {
    const rows = await (await start({ map: "cat > /dev/null; env | sed 's/=/\t/'" })).collect();
    const names = rows.map(({ key }) => key).filter((name) => !['_', 'PWD', 'SHLVL'].includes(name));
    expect(names).toEqual(['HOME', 'LANG', 'PATH', 'TMPDIR', 'map_input_file', 'mapreduce_map_input_file']);
    await expect.poll(() => existsSync(rows[0].value)).toBe(false);
  });

  test.each([
    [{ map: 'cat; echo why >&2; exit 3' }, 'code', /map program of step command exited with status 3.*\n {2}why/],
    [{ reduce: 'no-such-program | cat' }, 'code', /reduce program.*not installed/],
    [{ setup: 'false' }, 'code', /setup program.*status 1/],
    [{ map: 'true' }, 'code', /before it had read all its input/],
    [{ map: "cat; printf '\\377\\n'" }, 'code', /not UTF-8/],
    [{ map: 'cat; echo reporter:counter:1 >&2' }, 'code', /GROUP,NAME,AMOUNT/],
    [{ map: 'sleep 100', timeout: '300ms' }, 'hang', /no progress/],
  ])('%j fails the job', async (params, kind, message) => {
    expect(await failureOf(params)).toMatchObject({ kind, message: expect.stringMatching(message) });
  });

  test("a program's memory counts as the task's, and the worker lives", async () => {
    const hoard = `awk 'BEGIN { s = sprintf("%1000s", ""); for (i = 0; i < 400000; i++) a[i] = s i; system("sleep 20") }'`;
    expect((await failureOf({ map: hoard })).kind).toBe('memory');
    expect((await sandbox.instances()).map(({ crashes }) => crashes)).not.toContain(1);
  });

  test('no program outlives its end, its job or its worker', async () => {
    const pids = join(folderWith(), 'pids');
    await (await start({ map: `sleep 100 & echo $! > ${pids}-ended; cat` })).wait();

    const cancelled = await start({ map: `timeout 100 sleep 100 & echo $$ $! > ${pids}-cancelled; wait` });
    const started = [...(await pidsIn(`${pids}-ended`, 1)), ...(await pidsIn(`${pids}-cancelled`, 2))];
    await cancelled.cancel();

    // The program's parent is a shell, whose parent is the worker.
    const note = `echo $(cut -d ' ' -f 4 /proc/$PPID/stat) $$ $! > ${pids}-killed`;
    const killed = await start({ map: `test -e ${pids}-killed && exec cat; sleep 100 & ${note}; wait` });
    const [worker, ...orphans] = await pidsIn(`${pids}-killed`, 3);
    const { app, index } = (await sandbox.instances()).find(({ pid }) => pid === Number(worker));
    await sandbox.kill(app, index);
    await expect.poll(() => [...started, ...orphans].filter(isAlive)).toEqual([]);
    await killed.cancel();
  });
});
