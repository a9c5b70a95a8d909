// Gives a result in another order, or only the rows that a search finds, as a table that is read like any other. Web
// arranges a small result in its own memory. A large one takes one more sort stage, which a child job runs.

import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { internalJob } from '../../shared/blueprints/internal/requests.ts';
import { type ArrangedRows, type Arrangement, arrangeInMemory } from '../../shared/jobs/results.ts';
import type { Job } from '../../shared/model/job.ts';
import type { ResultTable } from '../../shared/model/run.ts';
import type { Blobs } from '../../shared/store/store.ts';
import { type Child, childJob } from './child-job.ts';
import { digest } from './make-once.ts';
import { Recent } from './recent.ts';
import type { Result } from './results.ts';
import type { Asker } from './route.ts';

/** Arranging this much takes web about half a second, and some tens of megabytes. */
const MOST_IN_MEMORY = { bytes: 4 << 20, rows: 200_000 };

const inMemory = new Recent<Awaited<ReturnType<typeof arrangeInMemory>>>(3);
const inTurn = pLimit(1);

export interface Rows {
  blobs: Blobs;
  table: ResultTable;
}

/** It has no `rows` while the child job is at work, or if that has met a problem. */
export interface Arranged {
  rows?: Rows;
  child?: Child;
}

export const needsJob = ({ bytes, rows }: ResultTable): boolean =>
  bytes > MOST_IN_MEMORY.bytes || rows > MOST_IN_MEMORY.rows;

export const changesRows = ({ sort, search, hidden }: Arrangement): boolean =>
  Boolean(sort || search || hidden?.length);

/** Stands for a table's rows, since the name of a run is never used again. */
export const tableKey = ({ runs }: ResultTable): string => digest(JSON.stringify(runs));

const withRuns = (table: ResultTable, { runs, rows, bytes }: ArrangedRows): ResultTable => ({
  ...table,
  runs,
  rows,
  bytes,
});

/** A slow reader holds nothing: rows that have been dropped from memory are arranged again when it asks for more. */
export async function arrangeSmall({ blobs, table }: Rows, arrangement: Arrangement): Promise<Rows> {
  const key = JSON.stringify([tableKey(table), arrangement]);
  const arranged = (): ReturnType<typeof arrangeInMemory> =>
    inMemory.get(key, () => inTurn(arrangeInMemory, blobs, table, arrangement));
  const read: Blobs['read'] = async (name, into) => {
    const bytes = (await arranged()).io.read(name);
    into.set(bytes);
    return bytes.length;
  };
  // Those who read a table call nothing else.
  return { blobs: { read } as Blobs, table: withRuns(table, await arranged()) };
}

/** The caller must keep `result` readable for as long as it reads the rows. A stream's `round` says which copy may be reused. */
export async function arrange(asker: Asker, job: Job, result: Result, arrangement: Arrangement): Promise<Arranged> {
  const { name, table, round } = result;
  const stored = { blobs: asker.web.store.blobs, table };
  if (!changesRows(arrangement)) return { rows: stored };
  if (!needsJob(table)) return { rows: await arrangeSmall(stored, arrangement) };
  const { keyColumns, valueColumn, fields } = table;
  const { descriptor, params } = internalJob('arrange-rows', {
    layout: { keyColumns, valueColumn, fields },
    arrangement,
  });
  const child = await childJob(asker, job, { blueprint: descriptor, params, resultInput: { name, table, round } });
  return { child, rows: child.table && { ...stored, table: withRuns(table, child.table) } };
}

const CHECK_MS = 500;

/** As `arrange`, but waits for the rows. Gives nothing if the client has gone first. */
export async function awaitArranged(
  call: Asker & { signal: AbortSignal },
  job: Job,
  result: Result,
  arrangement: Arrangement,
): Promise<Rows | undefined> {
  while (!call.signal.aborted) {
    const { rows, child } = await arrange(call, job, result, arrangement);
    if (child?.problem) throw child.problem;
    if (rows) return rows;
    await sleep(CHECK_MS);
  }
  return undefined;
}
