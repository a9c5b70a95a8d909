import { type Entry, entries, entryId, inputStateAt, partsOf, readLastEntry } from '../connectors/upload/input-log.ts';
import type { Caller } from '../model/access.ts';
import type { Descriptor, ParamValues } from '../model/descriptor.ts';
import { isOrdered } from '../model/descriptor.ts';
import type { Failure } from '../model/failure.ts';
import { type Balancer, type Job, jobs } from '../model/job.ts';
import { CLUSTER, leases } from '../model/leader.ts';
import { type EndedAttempt, type Ledger, ledgers } from '../model/ledger.ts';
import { bytesOf, type InputState, type Pause } from '../model/planner-state.ts';
import { type Progress, progressOf } from '../planner/progress.ts';
import type { Store } from '../store/store.ts';
import { mayRead, ownerName } from './access.ts';
import { NAMES_SHOWN } from './file-names.ts';
import { NO_LEADER } from './status.ts';

export const JOB_STATES = ['open', 'running', 'paused', 'done', 'failed', 'cancelled'] as const;

/** `open` while its input may still grow, even as it is being worked on. Only a stream can be `paused`. */
export type JobState = (typeof JOB_STATES)[number];

export const hasEnded = (state: JobState): boolean => state !== 'open' && state !== 'running' && state !== 'paused';

/** Why a stream is paused, unless that has been answered. */
export function pauseOf(job: Job, ledger: Ledger | undefined): Pause | undefined {
  const isAnswered = (job.resumes ?? 0) > (ledger?.flow.resumes ?? 0);
  return ledger?.state === 'running' && !isAnswered ? ledger.flow.pause : undefined;
}

/** `NAME@VERSION` for a published blueprint, which is also how to ask for that version. */
export const versionedName = ({ blueprint, version }: Pick<JobSummary, 'blueprint' | 'version'>): string =>
  version === undefined ? blueprint : `${blueprint}@${version}`;

/** A job as a list shows it. Times are milliseconds since 1970. */
export interface JobSummary {
  id: string;
  state: JobState;
  /** Set if the job was given one. */
  title?: string;
  /** The name that the blueprint is published under, or else its own. */
  blueprint: string;
  /** Set if the blueprint is a published one. */
  version?: number;
  /** The name of the token that made it. */
  owner: string;
  shared: boolean;
  stream: boolean;
  createdAt: number;
  endedAt?: number;
  input: Omit<InputState, 'results'>;
  /** The files as they were sent, with the first few names. For a stream, those of its first batch. */
  files: { count: number; names: string[] };
  /** The collections and objects that it reads and writes, if it has any. */
  places?: { inputs: { name: string; input: string }[]; outputs: { name: string; result: string }[] };
  /** Empty until first published. A plain blueprint's one result is named `result`. */
  results: Record<string, ResultSummary>;
  /** Why it failed, or is paused. */
  failure?: Failure;
  /** The batch that a paused stream could not take. */
  pausedBefore?: number;
}

interface ResultSummary {
  rows: number;
  columns: string[];
  /** The sum of the values, when all are numbers. */
  total?: number;
  /** The blueprint sets an order other than by key. */
  ordered: boolean;
}

interface LiveAttempt {
  id: string;
  worker: string;
  workerName?: string;
  label: string;
  startedAt: number;
  speculative?: boolean;
}

/** A job as the API and the notifier show it. */
export interface JobView extends JobSummary {
  /** The graph: steps joined by topics, with each step's declared parameters. */
  descriptor: Descriptor;
  params: ParamValues;
  options: { chunkSize?: number; skipBad: number; balancer: Balancer; sideFiles: string[] };
  /** It can be run again with no new upload. */
  inputKept: boolean;
  /** It has been asked to end, and the leader has yet to end it. */
  stopping: boolean;
  /** Left out until the leader has taken the job up. */
  progress?: Progress;
  waitingFor?: string;
  /** When its upload last grew, or one of its tasks last started, reported progress or ended. */
  movedAt: number;
  attempts: LiveAttempt[];
  timeline: EndedAttempt[];
  errors: Ledger['errors'];
  failedTasks: Ledger['failedTasks'];
}

/** The records behind a view. */
export interface JobRecords {
  job: Job;
  ledger?: Ledger;
  first?: Entry;
  last?: Entry;
}

/**
 * How old a lease may be before the leader is reported missing. It is generous because it compares two clocks, and it
 * only decides whether a hint is shown.
 */
const LEADER_SILENCE_MS = 15_000;

export async function readJobRecords(store: Store, job: Job): Promise<JobRecords> {
  return withEntries(store, job, (await store.records.get(ledgers, job.id))?.value);
}

/** The entries are read after the ledger, so that the input is never shown as behind the results. */
export async function withEntries(store: Store, job: Job, ledger: Ledger | undefined): Promise<JobRecords> {
  const first = (await store.records.get(entries, entryId(job.id, 1)))?.value;
  return { job, ledger, first, last: job.stream ? (await readLastEntry(store, job.id))?.value : first };
}

export function summaryOf({ job, ledger, first, last }: JobRecords): JobSummary {
  const sent = inputStateAt(last);
  const input = { ...sent, bytes: sent.bytes + bytesOf(ledger?.flow.input.results?.flat() ?? []) };
  const from = job.from?.map(({ file }) => file) ?? [];
  const state = ledger?.state ?? 'running';
  const tables = first?.content ? partsOf(first.content).map(({ files }) => files) : [];
  const pause = pauseOf(job, ledger);
  const { topics } = job.descriptor;
  const results = Object.entries(ledger?.flow.results ?? {}).map(([name, { rows, columns, total }]) => [
    name,
    { rows, columns, total, ordered: topics[name].producers.some(({ step }) => isOrdered(job, step)) },
  ]);
  return {
    id: job.id,
    state: pause ? 'paused' : state === 'running' && !input.closed ? 'open' : state,
    title: job.title,
    blueprint: job.published?.name ?? job.descriptor.name,
    version: job.published?.version,
    owner: ownerName(job),
    shared: job.shared ?? false,
    stream: job.stream,
    createdAt: job.createdAt,
    endedAt: ledger?.endedAt,
    input,
    files: {
      count: tables.reduce((sum, { count }) => sum + count, from.length),
      names: [...from, ...tables.flatMap((table) => table.first).map(({ name }) => name)].slice(0, NAMES_SHOWN),
    },
    places: job.places && {
      inputs: job.places.inputs.map(({ name, input }) => ({ name, input })),
      outputs: job.places.outputs.map(({ name, result }) => ({ name, result })),
    },
    results: Object.fromEntries(results),
    failure: pause?.failure ?? ledger?.failure,
    pausedBefore: pause?.batch,
  };
}

export async function viewOf(store: Store, records: JobRecords): Promise<JobView> {
  const { job, ledger } = records;
  const summary = summaryOf(records);
  return {
    ...summary,
    descriptor: job.descriptor,
    params: job.params,
    options: {
      chunkSize: job.chunkSize,
      skipBad: job.skipBad,
      balancer: job.balancer,
      sideFiles: Object.keys(job.sideFiles),
    },
    inputKept: await isInputKept(store, records),
    stopping: job.stop !== undefined && !hasEnded(summary.state),
    progress: ledger && progressOf(job, ledger.flow, ledger.attempts),
    waitingFor: hasEnded(summary.state) || (await isLed(store)) ? waitingFor(records) : NO_LEADER,
    movedAt: movedAt(records),
    attempts: (ledger?.attempts ?? []).map(({ id, worker, workerName, task, startedAt, speculative }) => {
      return { id, worker, workerName, label: task.label, startedAt, speculative };
    }),
    timeline: ledger?.timeline ?? [],
    errors: ledger?.errors ?? [],
    failedTasks: ledger?.failedTasks ?? {},
  };
}

const movedAt = ({ job, ledger, first }: JobRecords): number =>
  Math.max(
    first?.arriving?.writtenAt ?? job.createdAt,
    ledger?.timeline.at(-1)?.endedAt ?? 0,
    ...(ledger?.attempts ?? []).map(({ startedAt, coveredAt = startedAt }) => coveredAt),
  );

function waitingFor({ job, ledger, last }: JobRecords): string | undefined {
  const trouble = Object.values(last?.followed ?? {}).find((followed) => followed.trouble)?.trouble;
  if (trouble && ledger?.state === 'running') return `Waiting to read more of a collection. ${trouble}`;
  if (!job.from || ledger?.state !== 'running' || ledger.flow.input.results) return ledger?.waitingFor;
  return `Waiting for the result of ${job.from.map((from) => `job ${from.job}`).join(' and ')}.`;
}

/** Gives nothing for a job that does not exist, or that the caller may not see. */
export async function readJobView(store: Store, id: string, caller: Caller): Promise<JobView | undefined> {
  const job = await store.records.get(jobs, id);
  return job && mayRead(caller, job.value) ? viewOf(store, await readJobRecords(store, job.value)) : undefined;
}

async function isLed({ records }: Store): Promise<boolean> {
  const lease = (await records.get(leases, CLUSTER))?.value;
  return lease?.holder !== undefined && Date.now() - lease.renewedAt < LEADER_SILENCE_MS + lease.renewMs;
}

/**
 * Whether the job's input is still stored. A stream drops batches as it goes, so it can be rerun only if it has had
 * none.
 */
async function isInputKept(store: Store, { job, first }: JobRecords): Promise<boolean> {
  if (job.stream) return !first?.content;
  for (const from of job.from ?? []) if (!(await store.records.get(jobs, from.job))) return false;
  const held = first?.owner ? (await store.records.get(entries, entryId(first.owner, 1)))?.value : first;
  return !held?.arriving && (held?.holders?.length ?? 0) > 0;
}
