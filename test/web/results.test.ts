import { describe, expect, test } from 'vitest';
import { sweepJob } from '../../reducer/sweep-job.ts';
import { ByteWriter } from '../../shared/columns/bytes.ts';
import { writeKey } from '../../shared/columns/key-codec.ts';
import { writeValue } from '../../shared/columns/value-codec.ts';
import { pins } from '../../shared/jobs/pins.ts';
import { jobs } from '../../shared/model/job.ts';
import { ledgers } from '../../shared/model/ledger.ts';
import { JobPlanner } from '../../shared/planner/job-planner.ts';
import { resultTableOf } from '../../shared/shuffle/result-table.ts';
import { RunWriter } from '../../shared/shuffle/run.ts';
import { MemoryIo } from '../../shared/store/blob-io.ts';
import { type Store, StoreError } from '../../shared/store/store.ts';
import { describeStores, testStore } from '../support/stores.ts';
import { BEARER, emptyStore, sha256, storedBatch, testWeb } from '../support/web.ts';

/** Publishes a result as a leader does, with a block for each row. */
async function publish({ records, blobs }: Store, id: string, through: number, rows: object, more = {}) {
  const io = new MemoryIo();
  const writer = new RunWriter(io, `jobs/${id}/attempt-${through}_0`, 1);
  for (const [key, value] of Object.entries(rows)) {
    const row = new ByteWriter(64);
    writeKey(row, key);
    const middle = row.length;
    writeValue(row, value);
    writer.add(row.view, 0, middle, row.length);
  }
  const results = { result: { ...resultTableOf([writer.finish()]), keyColumns: 1, columns: ['key', 'value'] } };
  for (const [name, bytes] of io.blobs) await blobs.write(name, bytes);
  const flow = { ...new JobPlanner((await records.get(jobs, id)).value).state, through, results };
  const empty = { attempts: [], timeline: [], errors: [], failedTasks: {} };
  await records.put(ledgers, id, { epoch: 1, state: 'running', flow, ...empty, ...more });
}

/** Runs `interfere` before each read of the block with that number. */
function beforeBlock({ blobs }: Store, block: number, interfere: () => Promise<unknown>) {
  const read = blobs.read.bind(blobs);
  blobs.read = async (name, into) => {
    if (name.endsWith(`_0/${block}`)) await interfere();
    return read(name, into);
  };
}

describe('results', () => {
  async function stream() {
    const web = await testWeb(await testStore());
    const { id } = (await web.api.post('/api/jobs?blueprint=words&open=true')).body;
    await publish(web.store, id, 1, { elm: 1, oak: 2n ** 64n + 1n });
    return { ...web, id, path: `/api/jobs/${id}/result?format=csv` };
  }

  test('the sweeper spares a result that is being read, until the reader is done', async () => {
    const { api, store, id, path } = await stream();
    beforeBlock(store, 1, async () => {
      await publish(store, id, 2, { fir: 1 });
      await sweepJob(store, id);
    });
    await api.get(path).expect('Smelt-Through', '1').expect(200, 'key,value\nelm,1\noak,18446744073709551617\n');
    await expect.poll(() => store.records.list(pins)).toEqual([]);
    await sweepJob(store, id);
    expect(await store.blobs.list(`jobs/${id}`)).toEqual(['attempt-2_0']);
  });

  test('a read that fails part-way breaks the connection, and one that fails at once is a problem', async () => {
    const { api, store, url, id, path } = await stream();
    const fail = () => Promise.reject(new StoreError('unavailable', 'The store is down.'));
    beforeBlock(store, 1, fail);
    await expect(fetch(url + path, { headers: BEARER }).then((answer) => answer.text())).rejects.toThrow();
    beforeBlock(store, 0, fail);
    await api.get(`/api/jobs/${id}/result?download=true`).expect(503, /store is down/);
  });

  test('a page of rows loses no digit', async () => {
    const { api, id } = await stream();
    await api
      .get(`/api/jobs/${id}/rows`)
      .expect(200, /"18446744073709551617"\],"key":"oak","value":18446744073709551617/);
  });

  test('a stream that failed keeps its last result, but it cannot feed another job', async () => {
    const { api, store, id, path } = await stream();
    await publish(store, id, 2, { fir: 1 }, { state: 'failed', failure: { kind: 'code', message: 'It threw.' } });
    await api.get(path).expect(200, /fir/).expect('Smelt-Through', '2');
    await api.post(`/api/jobs?blueprint=words&from=${id}`).expect(409, /It threw/);
    await api.get(`/api/jobs/${id}/rows`).expect(200, /fir/);
  });
});

describeStores('a result with a very long row', (kind) => {
  test('a download that stalls gives way to another reader, and then carries on where it was', async () => {
    const { api, store, url } = await testWeb(await emptyStore(kind));
    const { id } = (await api.post('/api/jobs?blueprint=words&open=true')).body;
    // JSON spells a control character in six bytes, so a row that is quick to store is too much for a socket to buffer.
    const value = Array.from({ length: 20_000 }, (_, n) => `${n}`.padEnd(100, '\x02')).join('');
    await publish(store, id, 1, { elm: value });
    const expected = sha256(`${JSON.stringify({ key: 'elm', value })}\n`);

    const stalled = await fetch(`${url}/api/jobs/${id}/result`, { headers: BEARER });
    const copy = await api.post(`/api/jobs?blueprint=words&from=${id}`).expect(201);
    expect(sha256((await storedBatch(store, copy.body.id)).bytes)).toBe(expected);
    expect(sha256(await stalled.text())).toBe(expected);
  });
});
