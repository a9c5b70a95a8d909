import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Db, type Document, MongoClient, ObjectId } from 'mongodb';
import type { JobView } from '../../shared/jobs/view.ts';
import { OUTPUT_MODES } from '../../shared/model/place.ts';
import { collectionUrl } from '../../test/support/mongod.ts';
import type { Cluster } from './cluster.ts';
import type { Dice } from './dice.ts';
import { endedWhileChecking, removeJob, untilNone } from './jobs.ts';

const DOCUMENTS = 4000;
const ACCOUNTS = 300;
/** What each of these accounts has in the output before the job. */
const OPENING = [0, 1, ACCOUNTS].map((_id) => ({ _id, value: 1000 }));

/** The server may be the one that the faults strike, so each action is repeated until it is answered. */
export async function persist<Result>(action: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await action();
    } catch (error) {
      if (tries === 100) throw error;
      await sleep(500);
    }
  }
}

const fill = (db: Db, name: string, documents: Document[]): Promise<unknown> =>
  persist(async () => {
    await db.collection(name).deleteMany();
    await db.collection(name).insertMany(documents);
  });

/**
 * A job from a collection with ids of three types to a collection, in any mode. In the mode `reduce`, a row that was written
 * twice would show in its sum. While a replacement is made, a reader must see the old documents or all of the new.
 */
export async function collectionWorkload({ api, collections }: Cluster, dice: Dice): Promise<void> {
  const client = new MongoClient(collections, { writeConcern: { w: 'majority', journal: true } });
  const db = client.db();
  const idOf = (n: number): unknown => [n, `p${n}`, ObjectId.createFromTime(n)][n % 3];
  const payments = Array.from({ length: DOCUMENTS }, (_, n) => ({
    _id: idOf(n),
    account: dice.below(ACCOUNTS),
    amount: dice.below(100),
  }));
  const mode = dice.pick(OUTPUT_MODES);

  const sums = new Map<number, number>();
  for (const { account, amount } of payments) sums.set(account, (sums.get(account) ?? 0) + amount);
  for (const { _id, value } of mode === 'replace' ? [] : OPENING) {
    if (mode === 'reduce' || !sums.has(_id)) sums.set(_id, (sums.get(_id) ?? 0) + value);
  }
  const expected = [...sums].sort(([a], [b]) => a - b).map(([_id, value]) => ({ _id, value }));
  const balances = (): Promise<Document[]> =>
    persist(() =>
      db
        .collection('balances')
        .find()
        .sort({ _id: 1 })
        .batchSize(ACCOUNTS + 2)
        .toArray(),
    );

  try {
    await persist(() => client.connect());
    await fill(db, 'payments', payments);
    await fill(db, 'balances', OPENING);
    const query = {
      blueprint: 'balances',
      place: collectionUrl(collections, 'payments'),
      output: collectionUrl(collections, 'balances'),
      'output-mode': mode,
      overwrite: true,
      'chunk-size': dice.pick(['4K', '16K']),
    };
    const { id } = await persist(() => api.create<JobView>('/jobs', { query }));
    await endedWhileChecking(api, id, async () => {
      if (mode !== 'replace') return;
      const seen = await balances();
      const isWhole = [OPENING, expected].some((whole) => isDeepStrictEqual(seen, whole));
      assert(isWhole, `Job ${id} showed half a replacement.`);
    });
    assert.deepEqual(await balances(), expected, `Job ${id} left the wrong documents in the mode ${mode}.`);
    await checkNoDraft(db, id);
    await removeJob(api, id);
  } finally {
    await client.close();
  }
}

export function checkNoDraft(db: Db, job: string): Promise<void> {
  const name = new RegExp(`^smelt\\.draft\\.${job}`);
  return untilNone(() => persist(() => db.listCollections({ name }).toArray()), `Job ${job} left a draft.`);
}
