// A child job is work that a page needs done on a job's data, such as finding a word in context. It belongs to that job:
// no list shows it, it is reused by whoever asks for the same work, and it is deleted with the job.

import { mayRead } from '../../shared/jobs/access.ts';
import { releaseClaim, removeChild } from '../../shared/jobs/cleanup.ts';
import { timeOfId } from '../../shared/jobs/id.ts';
import { pin } from '../../shared/jobs/pins.ts';
import { fetchFolders } from '../../shared/jobs/results.ts';
import { hasEnded, type JobView, readJobRecords, viewOf } from '../../shared/jobs/view.ts';
import { ADMIN } from '../../shared/model/access.ts';
import type { Descriptor } from '../../shared/model/descriptor.ts';
import { children, type Job, jobs } from '../../shared/model/job.ts';
import type { ResultTable, Run } from '../../shared/model/run.ts';
import type { Store } from '../../shared/store/store.ts';
import { type Part, rawParts } from '../input/body.ts';
import { uploadWhole } from '../input/upload.ts';
import type { Web } from './context.ts';
import { HttpError } from './http-error.ts';
import { readLedger } from './job-records.ts';
import { admitJob, digest } from './make-once.ts';
import { type PlannedJob, planJob, saveRerun } from './new-job.ts';
import { exportRows } from './read-turns.ts';
import { type Result, withResult } from './results.ts';
import type { Asker } from './route.ts';

/** A job keeps its newest children, and older ones are made again if they are asked for. */
export const MOST_CHILDREN = 100;
/** Of those that read a result where it is, since each may hold a whole copy of it. */
const MOST_COPIES = 4;
const COPY_KEY = 'copy-';
/** Most children end this soon, and their page is then whole when it first appears. */
const WAIT_MS = 700;
/** A child that has failed, or that was claimed and never made, is tried again by a request that comes this much later. */
const RETRY_MS = 60_000;

/** A result that a child reads, as the JSON Lines file `file`. */
interface ResultInput {
  job: Job;
  result?: string;
  file: string;
}

export interface ChildWork {
  /** The name of a built-in, or the descriptor of an internal step. */
  blueprint: string | Descriptor;
  params: Record<string, string>;
  /**
   * What it reads in place of the parent's input. The caller must be allowed to read each of these jobs. They are its
   * parents too, so it is deleted with any of them.
   */
  results?: ResultInput[];
  /** Or else a result of the parent, whose stored rows it reads where they are. The caller must be holding it. */
  resultInput?: Pick<Result, 'name' | 'table' | 'round'>;
}

/** A child with neither `table` nor `problem` is still at work. It has no `view` until its input has begun to arrive. */
export interface Child {
  id?: string;
  view?: JobView;
  table?: ResultTable;
  problem?: HttpError;
}

/**
 * Finds or starts the child that does `work`, and waits a moment for it to end. The caller must have checked that the
 * asker may see what it gives: a child over the input is for those who may manage the parent.
 */
export async function childJob(asker: Asker, parent: Job, work: ChildWork): Promise<Child> {
  const { store, watcher } = asker.web;
  const key = await keyOf(store, work);
  let id: string;
  try {
    id = (await findChild(store, `${parent.id}/${key}`)) ?? (await startChild(asker, parent, work, key));
  } catch (error) {
    if (error instanceof HttpError) return { problem: error };
    throw error;
  }
  await watcher.until(id, () => hasChildEnded(store, id), {
    signal: new AbortController().signal,
    timeoutMs: timeOfId(id) + WAIT_MS - Date.now(),
  });

  const job = (await store.records.get(jobs, id))?.value;
  if (!job) return { id };
  const records = await readJobRecords(store, job);
  const view = await viewOf(store, records);
  if (!hasEnded(view.state)) return { id, view };
  if (view.state === 'done') return { id, view, table: records.ledger?.flow.results.result };
  return { id, view, problem: new HttpError(409, 'job-failed', view.failure?.message ?? 'The work was cancelled.') };
}

const hasChildEnded = async (store: Store, id: string): Promise<boolean> =>
  hasEnded((await readLedger(store, id))?.state ?? 'running');

/** A stream's result changes, so the work on each of its rounds is new work. */
async function keyOf(store: Store, { blueprint, params, results = [], resultInput }: ChildWork): Promise<string> {
  if (resultInput) return COPY_KEY + digest(JSON.stringify([params, resultInput.name, resultInput.round]));
  const read = results.map(async ({ job, result, file }) => {
    const round = job.stream && (await readLedger(store, job.id))?.flow.rounds;
    return [job.id, result, file, round];
  });
  return digest(JSON.stringify([blueprint, Object.entries(params).sort(), await Promise.all(read)]));
}

/** The id of the child that holds a claim, unless it is time to try again. */
async function findChild(store: Store, claim: string): Promise<string | undefined> {
  const id = (await store.records.get(children, claim))?.value.job;
  if (!id) return undefined;
  const [job, ledger] = await Promise.all([store.records.get(jobs, id), readLedger(store, id)]);
  const stoppedAt = job ? ledger?.state !== 'done' && ledger?.endedAt : timeOfId(id);
  if (!stoppedAt || Date.now() - stoppedAt < RETRY_MS) return id;
  await removeChild(store, claim, id);
  return undefined;
}

/** Gives the id of the new child, or of the one that another request started first. */
async function startChild(asker: Asker, parent: Job, work: ChildWork, key: string): Promise<string> {
  const { web } = asker;
  const { blueprint, params, results, resultInput } = work;
  const family = (prefix: string): Record<string, string> => (prefix === 'p' ? params : {});
  const named = typeof blueprint === 'string' ? { query: { blueprint } } : { query: {}, descriptor: blueprint };
  const planned = await planJob({ ...asker, ...named, family }, false, results || resultInput ? undefined : parent);
  const read = [parent, ...(results ?? []).map(({ job }) => job)];
  const parents = [...new Set(read.map(({ id }) => id))];
  // Only an admin can have asked for work on a job that the parent's owner may not see.
  const ownerSeesAll = read.every((job) => mayRead({ ...(parent.owner ?? ADMIN), role: 'viewer' }, job));
  const job: Job = { ...planned.job, owner: ownerSeesAll ? parent.owner : undefined, child: { parents, key } };
  if (resultInput) {
    const { name: result, table } = resultInput;
    job.from = [{ job: parent.id, result, input: 'input', file: result, storedRuns: table.runs }];
  }

  const claim = `${parent.id}/${key}`;
  if (!(await web.store.records.swap(children, claim, undefined, { job: job.id }))) {
    return (await findChild(web.store, claim)) ?? startChild(asker, parent, work, key);
  }
  await new Promise<void>((resolve, reject) => {
    // Copying a large result takes longer than a page should, so it goes on alone. If it breaks, the child fails.
    const onCopying = (): unknown => setTimeout(resolve, WAIT_MS).unref();
    makeChild(web, { ...planned, job }, parent, results && partsOf(web.store, job, results, onCopying)).then(
      resolve,
      reject,
    );
  });
  return job.id;
}

async function makeChild(web: Web, planned: PlannedJob, parent: Job, parts?: AsyncIterable<Part>): Promise<void> {
  const { store } = web;
  const { id, from, child: { parents = [], key = '' } = {} } = planned.job;
  const storedRuns = from?.[0].storedRuns;
  try {
    for (const other of parents.slice(1)) await store.records.put(children, `${other}/${key}`, { job: id });
    await removeOldChildren(store, `${parent.id}/`, MOST_CHILDREN);
    if (storedRuns) await removeOldChildren(store, `${parent.id}/${COPY_KEY}`, MOST_COPIES);
    await admitJob(web, planned, async (job, allowance) => {
      if (parts) await uploadWhole(web, job, await allowance.admit({ parts }));
      else if (storedRuns) await uploadWhole(web, job, { parts: [] });
      else await saveRerun(web, job, parent);
    });
    if (storedRuns && parent.stream) await pinUntilEnd(web, parent.id, storedRuns, id);
  } finally {
    // Whoever deleted a parent or took the claim meanwhile may have looked for this job before it existed.
    const claim = `${parent.id}/${key}`;
    const found = await Promise.all([id, ...parents].map((each) => store.records.get(jobs, each)));
    if (found.includes(undefined) || (await store.records.get(children, claim))?.value.job !== id) {
      if (found[0]) await removeChild(store, claim, id);
      for (const each of parents) await releaseClaim(store, children, `${each}/${key}`, id);
    }
  }
}

/** Keeps a stream from sweeping the rows that its child reads. If web stops first, the child may fail and be made again. */
async function pinUntilEnd({ store, watcher }: Web, parent: string, runs: Run[], child: string): Promise<void> {
  const folders = await fetchFolders(store.blobs, runs);
  const hold = await pin(store, parent);
  hold.narrow(folders);
  const isOver = async (): Promise<boolean> => !(await store.records.get(jobs, child)) || hasChildEnded(store, child);
  watcher
    .until(child, isOver, { signal: new AbortController().signal })
    .then(
      () => hold.release(),
      () => hold.release(),
    )
    .catch(() => 'A pin that cannot be removed expires.');
}

async function removeOldChildren(store: Store, prefix: string, most: number): Promise<void> {
  const all = await store.records.list(children, { prefix });
  const newestFirst = all.sort((a, b) => (a.value.job < b.value.job ? 1 : -1));
  for (const { id, value } of newestFirst.slice(most)) await removeChild(store, id, value.job);
}

async function* partsOf(
  store: Store,
  { descriptor }: Job,
  results: ResultInput[],
  onStart: () => void,
): AsyncGenerator<Part> {
  onStart();
  for (const { job, result, file } of results) {
    const { table, release } = await holdResult(store, job, result);
    try {
      yield* rawParts(exportRows(store.blobs, table, { format: 'jsonl' }), descriptor, { name: file });
    } finally {
      release();
    }
  }
}

/** Keeps a result readable until `release` is called. */
function holdResult(store: Store, job: Job, name?: string): Promise<{ table: ResultTable; release(): void }> {
  return new Promise((resolve, reject) => {
    withResult(store, job, name, ({ table }) => new Promise<void>((release) => resolve({ table, release }))).catch(
      reject,
    );
  });
}
