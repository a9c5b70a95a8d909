// Today's apps open what release 0.1.0 (commit 479b912) stored. Only the command and HTTP are used, so these tests hold
// however the engine is arranged. If one fails, mend the product or migrate the store: the fixtures are users' data.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { newMongoUri } from '../support/mongod.ts';
import { scratchFolder, startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';
import { FILES, type Notes, restoreDatabase, type StoredJob, sha256, unpackFixture } from './fixture.ts';
import { FAILED, FINISHED, RAIN, STATIONS, STREAMS } from './jobs.ts';

/** The fixtures grow older, and their kept inputs must not expire. */
const KEEP_FOR_A_CENTURY = { SMELT_KEEP_INPUT: '36500d' };

describeStores('a store that 0.1.0 wrote', (kind) => {
  let data: string;
  let notes: Notes;
  let sandbox: TestSandbox;

  beforeAll(async () => {
    data = scratchFolder();
    notes = unpackFixture(kind, data);
    const mongodb = kind === 'mongodb' ? await newMongoUri() : undefined;
    if (mongodb) await restoreDatabase(mongodb, data);
    sandbox = await startSandbox({ data, mongodb, env: KEEP_FOR_A_CENTURY });
  });
  afterAll(async () => {
    await sandbox?.stop();
    rmSync(data, { recursive: true, force: true });
  });

  async function text(path: string, init?: RequestInit) {
    const answer = await sandbox.api(path, init);
    const body = await answer.text();
    expect(answer.ok, `${path}: ${body.slice(0, 1000)}`).toBe(true);
    return body;
  }
  const get = async (path: string) => JSON.parse(await text(path));
  const post = async (path: string, init?: RequestInit) => JSON.parse(await text(path, { method: 'POST', ...init }));
  const rowsOf = (id: string, result = 'result') => text(`/api/jobs/${id}/result?format=jsonl&result=${result}`);
  const expectState = ({ state, failure }, expected: string) => expect(state, failure?.message).toBe(expected);

  async function expectReleasedExports({ id, exports }: StoredJob) {
    for (const [query, hash] of Object.entries(exports)) {
      const exported = await text(`/api/jobs/${id}/result?${query}`);
      expect(sha256(exported), `${query} gave:\n${exported.slice(0, 1000)}`).toBe(hash);
    }
  }

  test('every job is listed in its state, and has a page', async () => {
    const { jobs } = await get('/api/jobs?limit=100');
    const stored = [
      ...Object.values(notes.finished).map(({ id }) => [id, 'done']),
      ...Object.values(notes.streams).map(({ id }) => [id, 'open']),
      [notes.failed.id, 'failed'],
    ];
    expect(jobs.map(({ id, state }) => [id, state]).sort()).toEqual(stored.sort());
    for (const [id] of stored) expect(await text(`/jobs/${id}`)).toContain(id);
  });

  test.each(Object.keys(FINISHED))('a finished job is exported and paged: %s', async (title) => {
    const { id } = notes.finished[title];
    const { rows } = FINISHED[title];
    expect(await rowsOf(id)).toBe(rows);
    await expectReleasedExports(notes.finished[title]);

    const keys = rows
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line).key);
    const page = await get(`/api/jobs/${id}/rows?from=${keys.length - 2}`);
    expect(page.rowCount).toBe(keys.length);
    expect(page.rows.map(({ key }) => key)).toEqual(keys.slice(-2));
  });

  test.each(Object.keys(FINISHED))('a finished job runs again on its kept input: %s', async (title) => {
    const again = await post(`/api/jobs/${notes.finished[title].id}/rerun?wait=true`);
    expectState(again, 'done');
    expect(await rowsOf(again.id)).toBe(FINISHED[title].rows);
  });

  test('a failed job keeps its cause, and runs again with other options', async () => {
    expect((await get(`/api/jobs/${notes.failed.id}`)).failure.message).toMatch(/bad.csv:3.*lots/);
    const { stdout, stderr } = await sandbox.cli(['rerun', notes.failed.id, '--skip-bad', '1', '--format', 'jsonl']);
    expect(stdout, stderr).toBe(FAILED.rows);
  });

  test('a stored result is the input of a new job', async () => {
    const { id } = notes.finished['exact decimals, under keys of two columns'];
    const rows = await text(`/api/jobs?blueprint=group&p.sum=value.sum(amount)&from=${id}&format=jsonl`, {
      method: 'POST',
    });
    expect(rows).toBe('{"key":null,"value":{"count":3,"sum(value.sum(amount))":9007199254740993.8}}\n');
  });

  test('a published blueprint runs by name, with its side file', async () => {
    const { stdout, stderr } = await sandbox.cli(['run', 'rainfall', '--format', 'jsonl'], { input: RAIN.input });
    expect(stdout, stderr).toBe(RAIN.rows);
    expect(await get('/api/blueprints/rainfall@1')).toMatchObject({ version: 1, versions: [{ version: 1 }] });
  });

  test('a file that smelt build wrote runs', async () => {
    writeFileSync(join(data, 'stations.json'), STATIONS);
    const args = ['run', FILES.built, '--side-file', 'stations.json', '--format', 'jsonl'];
    const { stdout, stderr } = await sandbox.cli(args, { cwd: data, input: RAIN.input });
    expect(stdout, stderr).toBe(RAIN.rows);
  });

  test.each(Object.keys(STREAMS))('an open stream carries on: %s', async (title) => {
    const { id } = notes.streams[title];
    const { folded, unread, appended, results } = STREAMS[title];
    const expectAllRows = async () => {
      for (const [name, rows] of Object.entries(results)) expect(await rowsOf(id, name), name).toBe(rows);
    };
    // An unread batch changes the rows as soon as the workers start.
    if (!unread) await expectReleasedExports(notes.streams[title]);

    const repeat = { body: folded[0], headers: { 'Idempotency-Key': 'batch-1' } };
    expect(await post(`/api/jobs/${id}/input`, repeat)).toMatchObject({ batch: 1, repeated: true });

    const batch = folded.length + (unread ? 2 : 1);
    expect(await post(`/api/jobs/${id}/input`, { body: appended })).toMatchObject({ batch, repeated: false });
    expectState(await get(`/api/jobs/${id}?wait=true&through=${batch}`), 'open');
    await expectAllRows();

    expectState(await post(`/api/jobs/${id}/close?wait=true`), 'done');
    await expectAllRows();
  });
});
