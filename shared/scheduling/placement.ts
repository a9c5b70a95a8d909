import type { Pool } from './pool.ts';
import type { ScheduledJob } from './scheduled-job.ts';
import type { Seat } from './seat.ts';
import type { Task } from './work.ts';

/** How many tasks that do not fit are passed over in search of one that does. A job's first plan has no limit. */
export const LOOK_AHEAD = 64;

/** One job's way through its ready tasks. */
interface Turn {
  job: ScheduledJob;
  tasks: Iterator<Task>;
  lookAhead: number;
  firstMisfit?: Task;
}

/** The job that holds least goes first, and among those the one that has waited longest. */
export function byNeed(a: ScheduledJob, b: ScheduledJob): number {
  return a.placedWeight - b.placedWeight || (a.servedAtMs ?? -1) - (b.servedAtMs ?? -1);
}

/** Starts ready tasks, one at a time for the neediest job, until none fits. Leaves each job's `blocked` up to date. */
export function place(jobs: readonly ScheduledJob[], pool: Pool, nowMs: number): void {
  const turns: Turn[] = jobs.toSorted(byNeed).map((job) => ({
    job,
    tasks: job.spec.work.ready(job.outlook)[Symbol.iterator](),
    lookAhead: job.servedAtMs === undefined && !job.blocked ? Number.POSITIVE_INFINITY : LOOK_AHEAD,
  }));
  for (let turn = turns.shift(); turn; turn = turns.shift()) {
    const { job } = turn;
    if (startNext(turn, pool)) {
      turns.splice(turns.findLastIndex((other) => byNeed(other.job, job) <= 0) + 1, 0, turn);
      continue;
    }
    const task = turn.firstMisfit;
    const stillBlocked = task && task.id === job.blocked?.task.id ? job.blocked : undefined;
    if (!stillBlocked) job.unreserve();
    job.blocked = task && { task, sinceMs: stillBlocked?.sinceMs ?? nowMs };
  }
}

function startNext(turn: Turn, pool: Pool): boolean {
  const { job, tasks } = turn;
  const room = pool.mostRoom(job.spec);
  for (; turn.lookAhead > 0; turn.lookAhead--) {
    const { done, value: task } = tasks.next();
    if (done) break;
    const seat = claimReserved(job, task) ?? (task.weight <= room ? pool.choose(job.spec, task) : undefined);
    if (seat) {
      job.start(task, seat);
      return true;
    }
    turn.firstMisfit ??= task;
    if (room < (job.spec.work.leastWeight ?? 0)) break;
  }
  return false;
}

function claimReserved(job: ScheduledJob, task: Task): Seat | undefined {
  const seat = job.reserved;
  if (seat?.reservation?.job !== job.spec.id || task.id !== job.blocked?.task.id) return undefined;
  if (seat.position === undefined || seat.free(job.spec.blueprint) < task.weight) return undefined;
  job.unreserve();
  return seat;
}
