import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from '../model/access.ts';
import { type Heartbeat, heartbeats } from '../model/heartbeat.ts';
import { type Balancer, type Job, jobs, unfinished } from '../model/job.ts';
import { CLUSTER, type Lease, leases, rosters, type WorkerHistory } from '../model/leader.ts';
import { type Ledger, ledgers } from '../model/ledger.ts';
import { queues } from '../model/messages.ts';
import type { Role } from '../model/work.ts';
import { capacityFor, hasLeft } from '../scheduling/worker-state.ts';
import type { Store, Stored, Usage } from '../store/store.ts';
import { mayRead } from './access.ts';

/** Weights and capacities are bytes. */
export interface TaskTotals {
  count: number;
  weight: number;
}

export interface Load {
  capacity: number;
  placed: TaskTotals;
  waiting: TaskTotals;
  /** For a job, the share of its ready weight that is placed. For a worker or the cluster, of its capacity in use. */
  allocationPercent: number;
}

export interface HeldTask {
  job: string;
  attempt: string;
  worker: string;
  label: string;
  weight: number;
  startedAt: number;
  speculative: boolean;
}

/** `waiting` is that of the jobs whose next task this worker could run. */
interface WorkerStatus extends WorkerHistory, Load {
  blueprintCapacities: Record<string, number>;
  tasks: HeldTask[];
  /** Left out once a departed worker's record is swept. */
  memory?: { residentBytes: number; peakResidentBytes: number; limitBytes: number };
  usage?: Usage;
}

/** `capacity` is what the online workers offer its blueprint. */
interface JobStatus extends Load {
  id: string;
  blueprint: string;
  balancer: Balancer;
  waitingFor?: string;
  tasks: HeldTask[];
}

export interface Status {
  store: Store['kind'];
  /** Null when no leader is alive. */
  leader: { name: string; epoch: number; since: number } | null;
  /** `mappers` and `reducers` count those online, and `capacity` is theirs. */
  cluster: Load & { mappers: number; reducers: number; jobs: number };
  /** The messages that each capped queue keeps, read or not. */
  queues: { name: string; depth: number }[];
  /** By name. Those that left lately are listed too. */
  workers: WorkerStatus[];
  /** Those that have not ended, oldest first. */
  jobs: JobStatus[];
}

export const NO_LEADER = 'No reducer is leading, so no task is handed out. Start one: scale reducer to 1 or more.';

interface OpenJob {
  job: Job;
  ledger?: Ledger;
}

const WATCH_STEP_MS = 50;
const MISSED_BEATS = 2;

/**
 * Reads the cluster's status. With no live leader this takes up to two heartbeat intervals, because it must then watch
 * the heartbeats itself to learn which workers are alive. The totals count every job, but only the jobs that the
 * caller may see are listed, with their tasks.
 */
export async function readStatus(store: Store, caller: Caller): Promise<Status> {
  const { records } = store;
  const earlierBeats = await records.list(heartbeats);
  const lease = await liveLease(store, earlierBeats);
  const [beats, roster, open, depths] = await Promise.all([
    lease ? earlierBeats : records.list(heartbeats),
    records.get(rosters, CLUSTER),
    readOpenJobs(store),
    Promise.all(queues.map(async (queue) => ({ name: queue.name, depth: await store.queues.depth(queue) }))),
  ]);

  const histories = new Map(roster?.value.workers.map((history) => [history.id, history]));
  const earlier = new Map(earlierBeats.map(({ id, value }) => [id, value.beat]));
  for (const { id, value } of beats) {
    const known = histories.get(id) ?? { id, name: value.name, role: value.role, state: 'joining', changes: [] };
    histories.set(id, lease ? known : withoutLeader(known, value, earlier.get(id)));
  }

  const beatOf = new Map(beats.map(({ id, value }) => [id, value]));
  const online = beats.filter(({ id }) => histories.get(id)?.state === 'online').map(({ value }) => value);
  const jobList = open.map((each) => jobStatus(each, online, lease !== undefined));
  const tasks = jobList.flatMap((job) => job.tasks);
  const visible = new Set(open.filter(({ job }) => mayRead(caller, job)).map(({ job }) => job.id));
  const count = (role: Role): number => online.filter((beat) => beat.role === role).length;
  return {
    store: store.kind,
    leader: lease?.holder ? { name: lease.holder, epoch: lease.epoch, since: lease.since } : null,
    cluster: {
      mappers: count('mapper'),
      reducers: count('reducer'),
      jobs: open.length,
      ...loadOf(sum(online.map((beat) => beat.capacity)), tasks, open),
    },
    queues: depths,
    workers: [...histories.values()]
      .filter(({ id, state }) => beatOf.has(id) || hasLeft(state))
      .map((history) => workerStatus(history, beatOf.get(history.id), tasks, open))
      .map((worker) => ({ ...worker, tasks: worker.tasks.filter(({ job }) => visible.has(job)) }))
      .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true })),
    jobs: jobList.filter(({ id }) => visible.has(id)),
  };
}

/**
 * Returns the lease if its holder is alive. A lease may look old only because the holder's clock is slow, so it is
 * first watched for a renewal.
 */
async function liveLease({ records }: Store, beats: Stored<Heartbeat>[]): Promise<Lease | undefined> {
  const first = await records.get(leases, CLUSTER);
  const renewMs = first?.value.holder ? first.value.renewMs : 0;
  if (first && Math.abs(Date.now() - first.value.renewedAt) < MISSED_BEATS * renewMs) return first.value;

  const intervals = beats.filter(({ value }) => value.phase !== 'quit').map(({ value }) => value.intervalMs);
  const until = performance.now() + MISSED_BEATS * Math.max(renewMs, ...intervals);
  while (performance.now() < until) {
    await sleep(WATCH_STEP_MS);
    const latest = await records.get(leases, CLUSTER);
    if (latest?.value.holder && latest.version !== first?.version) return latest.value;
  }
  return undefined;
}

function withoutLeader(history: WorkerHistory, beat: Heartbeat, earlierBeat: number | undefined): WorkerHistory {
  const [state, cause] =
    beat.phase === 'quit'
      ? (['quit', 'it said farewell'] as const)
      : beat.beat === earlierBeat
        ? (['gone', 'its heartbeat stands still'] as const)
        : (['online', 'its heartbeat goes on, though no leader hears it'] as const);
  if (state === history.state) return history;
  return { ...history, state, changes: [...history.changes, { state, at: Date.now(), cause }] };
}

async function readOpenJobs({ records }: Store): Promise<OpenJob[]> {
  const found = await Promise.all(
    (await records.list(unfinished)).map(({ id }) => Promise.all([records.get(jobs, id), records.get(ledgers, id)])),
  );
  return found.flatMap(([job, ledger]) =>
    job && (ledger?.value.state ?? 'running') === 'running' ? [{ job: job.value, ledger: ledger?.value }] : [],
  );
}

function jobStatus(open: OpenJob, online: Heartbeat[], led: boolean): JobStatus {
  const { job, ledger } = open;
  const tasks = (ledger?.attempts ?? []).map(({ id, worker, task, startedAt, speculative = false }) => {
    return { job: job.id, attempt: id, worker, label: task.label, weight: task.weight, startedAt, speculative };
  });
  const load = loadOf(sum(online.map((beat) => capacityFor(beat, job.descriptor.name))), tasks, [open]);
  const readyWeight = load.placed.weight + load.waiting.weight;
  return {
    id: job.id,
    blueprint: job.descriptor.name,
    balancer: job.balancer,
    ...load,
    allocationPercent: readyWeight === 0 ? 100 : percent(load.placed.weight, readyWeight),
    waitingFor: led ? ledger?.waitingFor : NO_LEADER,
    tasks,
  };
}

function workerStatus(
  history: WorkerHistory,
  beat: Heartbeat | undefined,
  allTasks: HeldTask[],
  open: OpenJob[],
): WorkerStatus {
  const tasks = allTasks.filter((task) => task.worker === history.id);
  const present = beat && !hasLeft(history.state) ? beat : undefined;
  const served = open.filter(
    ({ job, ledger }) =>
      present && capacityFor(present, job.descriptor.name) > 0 && ledger?.waiting?.roles.includes(history.role),
  );
  return {
    ...history,
    ...loadOf(present?.capacity ?? 0, tasks, served),
    blueprintCapacities: beat?.blueprintCapacities ?? {},
    tasks,
    memory: beat && {
      residentBytes: beat.residentBytes,
      peakResidentBytes: beat.peakResidentBytes,
      limitBytes: beat.memoryLimitBytes,
    },
    usage: beat?.usage,
  };
}

function loadOf(capacity: number, tasks: HeldTask[], open: OpenJob[]): Load {
  const placed = { count: tasks.length, weight: sum(tasks.map((task) => task.weight)) };
  const waiting = {
    count: sum(open.map(({ ledger }) => ledger?.waiting?.count ?? 0)),
    weight: sum(open.map(({ ledger }) => ledger?.waiting?.weight ?? 0)),
  };
  return { capacity, placed, waiting, allocationPercent: percent(placed.weight, capacity) };
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

const percent = (part: number, whole: number): number => (whole === 0 ? 0 : Math.round((100 * part) / whole));
