import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Collection, type Document, MongoBulkWriteError, MongoClient } from 'mongodb';
import { jobPath } from '../../cli/client/api.ts';
import type { JobView } from '../../shared/jobs/view.ts';
import { CODES } from '../../shared/store/mongodb/errors.ts';
import type { Cluster } from './cluster.ts';
import { checkNoDraft, persist } from './collections.ts';
import type { Dice } from './dice.ts';
import { ended, removeJob, STUCK_MS } from './jobs.ts';

const INSERTS = 20;
const READINGS_AN_INSERT = 25;
const MINUTE_MS = 60_000;
const RETENTION_MINUTES = 6;
const START = Date.UTC(2025, 0, 1);

interface Reading {
  _id: number;
  at: Date;
  sensor: string;
  n: number;
}

/** The readings come in the order of their times, so none is late however they are cut into batches. */
function expectedDocuments(readings: Reading[]): Document[] {
  const minuteOf = ({ at }: Reading): number => Math.floor(at.getTime() / MINUTE_MS);
  const iso = (minute: number): string => new Date(minute * MINUTE_MS).toISOString().replace('.000', '');
  const firstKept = minuteOf(readings[readings.length - 2]) - RETENTION_MINUTES;
  const documents = new Map<string, Document>();
  for (const reading of readings.filter((each) => minuteOf(each) >= firstKept)) {
    const [minute, { sensor, n }] = [minuteOf(reading), reading];
    const { count = 0, 'sum(n)': sum = 0 } = documents.get(minute + sensor)?.value ?? {};
    const _id = { window_start: iso(minute), window_end: iso(minute + 1), sensor };
    documents.set(minute + sensor, { _id, value: { count: count + 1, 'sum(n)': sum + n } });
  }
  return [...documents].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, document]) => document);
}

/** An insert that got no answer may have been made, in whole or in part. */
const insertOnce = (collection: Collection<Reading>, readings: Reading[]): Promise<unknown> =>
  persist(() =>
    collection.insertMany(readings, { ordered: false }).catch((error) => {
      const faults = error instanceof MongoBulkWriteError ? [error.writeErrors].flat() : [];
      const areRepeats = faults.length > 0 && faults.every(({ code }) => code === CODES.duplicateKey);
      if (!areRepeats || error.result.getWriteConcernError()) throw error;
    }),
  );

/**
 * A stream with windows that expire follows a collection, and keeps another up to date. On a replica set it reads a change
 * stream, and on a lone server it tails a capped collection.
 */
export async function followingWorkload({ api, collections }: Cluster, dice: Dice): Promise<void> {
  const client = new MongoClient(collections, { writeConcern: { w: 'majority', journal: true } });
  const db = client.db();
  const [input, output] = ['readings', 'minutes'].map((name) => `${name}${dice.below(2 ** 30)}`);
  const url = (name: string): string => collections.replace(/\?|$/, `.${name}$&`);
  const readings: Reading[] = [];
  const insert = (): Promise<unknown> => {
    for (let more = READINGS_AN_INSERT; more > 0; more--) {
      const _id = readings.length;
      readings.push({ _id, at: new Date(START + _id * 1500), sensor: `s${dice.below(5)}`, n: dice.below(100) });
    }
    return insertOnce(db.collection(input), readings.slice(-READINGS_AN_INSERT));
  };

  try {
    await persist(() => client.connect());
    const options = collections.includes('replicaSet=') ? {} : { capped: true, size: 1 << 20 };
    await persist(() => db.createCollection(input, options));
    await insert();
    const windows = { 'p.time': 'at', 'p.window': '1m', 'p.retention': `${RETENTION_MINUTES}m` };
    const query = { blueprint: 'group', 'p.by': 'sensor', 'p.sum': 'n', ...windows, open: true, 'chunk-size': 200 };
    const places = { place: url(input), output: url(output) };
    const { id } = await persist(() => api.create<JobView>('/jobs', { query: { ...query, ...places } }));
    for (let more = INSERTS; more > 0; more--) await insert().then(() => sleep(dice.below(400)));

    const expected = expectedDocuments(readings);
    const written = (): Promise<Document[]> => persist(() => db.collection(output).find().sort({ _id: 1 }).toArray());
    for (const since = Date.now(); !isDeepStrictEqual(await written(), expected); await sleep(250)) {
      const { state, failure, waitingFor } = await api.json<JobView>('GET', jobPath(id));
      assert(state === 'open', `Job ${id} is ${state}: ${failure?.message}`);
      if (Date.now() - since > STUCK_MS) assert.deepEqual(await written(), expected, `Job ${id}: ${waitingFor}`);
    }
    await api.json('POST', jobPath(id, '/close'));
    const { state, progress } = await ended(api, id);
    const counted = { state, records: progress?.steps.group.recordsIn, late: progress?.lateRecords };
    assert.deepEqual(counted, { state: 'done', records: readings.length, late: 0 }, `Job ${id} has miscounted.`);
    assert.deepEqual(await written(), expected, `Job ${id} left the wrong documents.`);
    await checkNoDraft(db, id);
    await removeJob(api, id);
  } finally {
    await client.close();
  }
}
