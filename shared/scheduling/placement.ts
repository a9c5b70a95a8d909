import type { Role, Task } from '../model/work.ts';
import type { Pool } from './pool.ts';
import type { ScheduledJob } from './scheduled-job.ts';
import type { Shares } from './shares.ts';
import type { WorkerLoad } from './worker-load.ts';

/** How many tasks that do not fit are skipped in search of one that does. A job's first placement has no limit. */
const LOOK_AHEAD = 64;

/** How far placement has come through one job's ready tasks. */
interface Turn {
  tasks: Iterator<Task>;
  lookAhead: number;
  firstMisfit?: Task;
  wanted: Record<Role, number>;
}

/**
 * Starts ready tasks, one at a time for the neediest job, until none fits. A blocked job that is not among the `touched`
 * is looked at only if there is room that it wants. Returns the jobs it looked at, whose `blocked` is then up to date.
 */
export function place<Job extends ScheduledJob>(
  jobs: Job[],
  touched: ReadonlySet<Job>,
  shares: Shares,
  pool: Pool,
  nowMs: number,
): Iterable<Job> {
  const queue = jobs.toSorted(shares.byNeed);
  const turns = new Map<Job, Turn>();
  for (let job = queue.shift(); job; job = queue.shift()) {
    if (!turns.has(job) && !touched.has(job) && !hasWantedRoom(job, pool)) continue;
    const turn = turns.get(job) ?? newTurn(job);
    turns.set(job, turn);
    const weightBefore = job.placedWeight;
    if (startNext(job, turn, pool)) {
      shares.add(job, job.placedWeight - weightBefore);
      // The owner's other jobs move back in the queue too.
      if (shares.hasSeveralOwners) queue.sort(shares.byNeed);
      queue.splice(queue.findLastIndex((other) => shares.byNeed(other, job) <= 0) + 1, 0, job);
      continue;
    }
    const { firstMisfit: task, wanted } = turn;
    const stillBlocked = task && task.id === job.blocked?.task.id ? job.blocked : undefined;
    if (!stillBlocked) job.unreserve();
    job.blocked = task && { task, wanted, sinceMs: stillBlocked?.sinceMs ?? nowMs };
  }
  return turns.keys();
}

function hasWantedRoom({ spec, blocked, reserved }: ScheduledJob, pool: Pool): boolean {
  if (!blocked || reserved) return true;
  const { mapper, reducer } = pool.mostRoom(spec);
  return mapper >= blocked.wanted.mapper || reducer >= blocked.wanted.reducer;
}

function newTurn(job: ScheduledJob): Turn {
  return {
    tasks: job.spec.work.ready(job.cluster)[Symbol.iterator](),
    lookAhead: job.servedAtMs === undefined && !job.blocked ? Number.POSITIVE_INFINITY : LOOK_AHEAD,
    wanted: { mapper: Number.POSITIVE_INFINITY, reducer: Number.POSITIVE_INFINITY },
  };
}

function startNext(job: ScheduledJob, turn: Turn, pool: Pool): boolean {
  const { mapper, reducer } = pool.mostRoom(job.spec);
  const room = Math.max(mapper, reducer);
  const { leastWeight = 0 } = job.spec.work;
  for (; turn.lookAhead > 0; turn.lookAhead--) {
    const { done, value: task }: IteratorResult<Task> = turn.tasks.next();
    if (done) break;
    const load = claimReserved(job, task) ?? (task.weight <= room ? pool.choose(job.spec, task) : undefined);
    if (load) {
      job.start(task, load);
      return true;
    }
    turn.firstMisfit ??= task;
    if (room < leastWeight) {
      turn.wanted = { mapper: leastWeight, reducer: leastWeight };
      break;
    }
    for (const role of task.roles) turn.wanted[role] = Math.min(turn.wanted[role], task.weight);
  }
  return false;
}

function claimReserved(job: ScheduledJob, task: Task): WorkerLoad | undefined {
  const load = job.reserved;
  if (load?.reservation?.job !== job.spec.id || task.id !== job.blocked?.task.id) return undefined;
  if (load.position === undefined || load.free(job.spec.blueprint) < task.weight) return undefined;
  job.unreserve();
  return load;
}
