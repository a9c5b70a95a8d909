import type { Task } from '../model/work.ts';
import type { Pool } from './pool.ts';
import type { Running } from './running.ts';
import type { ScheduledJob } from './scheduled-job.ts';
import { Shares } from './shares.ts';
import { remainingMs } from './stragglers.ts';
import type { WorkerLoad } from './worker-load.ts';

const STARVING_AFTER_MS = 200;
/** Yielding makes a task flush its buffers, so an attempt with less than this time left is allowed to finish. */
const WORTH_INTERRUPTING_MS = 1000;
/** Jobs that cannot all run at once take turns of this length. */
const TURN_MS = 3000;

type Jobs = ReadonlyMap<string, ScheduledJob>;

/** Reserves a worker for each job whose next task keeps finding no room, and asks jobs that hold more to make way. */
export function relieveStarving(jobs: Jobs, pool: Pool, nowMs: number): void {
  const shares = new Shares(jobs.values());
  for (const job of [...jobs.values()].sort(shares.byNeed)) {
    if (!job.blocked || nowMs - job.blocked.sinceMs < STARVING_AFTER_MS) continue;
    const { task } = job.blocked;
    const held = job.reserved?.reservation?.job === job.spec.id ? job.reserved : undefined;
    if (held && [...held.held].some(({ attempt }) => attempt.yield)) continue;

    const loads = task.roles
      .flatMap((role) => pool.online(role))
      .filter((load) => mayReserve(job, task, load, jobs, shares));
    const preemption =
      jobs.size > 1 || job.spec.feeds(task) ? findPreemption(job, task, loads, jobs, shares, nowMs) : undefined;
    const load = preemption?.load ?? held ?? roomiest(loads, job.spec.blueprint);
    if (load && load !== held) {
      job.unreserve();
      job.reserved = load;
      pool.reserve(load, { job: job.spec.id, weight: task.weight, latecomers: new Set() });
    }
    for (const running of preemption?.attempts ?? []) jobs.get(running.job)?.askToYield(running);
  }
}

function mayReserve(job: ScheduledJob, task: Task, load: WorkerLoad, jobs: Jobs, shares: Shares): boolean {
  const holder = load.reservation && jobs.get(load.reservation.job);
  const outranked =
    holder && holder !== job && shares.against(holder, job).placedWeight <= shares.against(job, holder).placedWeight;
  return !outranked && load.capacityFor(job.spec.blueprint) >= task.weight;
}

function roomiest(loads: WorkerLoad[], blueprint: string): WorkerLoad | undefined {
  return loads.reduce((best, load) => (load.free(blueprint) > best.free(blueprint) ? load : best), loads[0]);
}

/** A worker on which the task would fit if these attempts yielded. */
function findPreemption(
  job: ScheduledJob,
  task: Task,
  loads: WorkerLoad[],
  jobs: Jobs,
  shares: Shares,
  nowMs: number,
): { load: WorkerLoad; attempts: Running[] } | undefined {
  for (const load of loads) {
    const attempts: Running[] = [];
    let free = load.free(job.spec.blueprint);
    for (const running of load.held) {
      const holder = jobs.get(running.job);
      if (free >= task.weight || !holder || !owesRoom(holder, running, job, task, shares, nowMs)) continue;
      attempts.push(running);
      free += running.attempt.task.weight;
    }
    if (attempts.length > 0 && free >= task.weight) return { load, attempts };
  }
  return undefined;
}

function owesRoom(
  holder: ScheduledJob,
  running: Running,
  starving: ScheduledJob,
  task: Task,
  shares: Shares,
  nowMs: number,
): boolean {
  const { attempt, sinceMs } = running;
  if (!attempt.task.divisible || attempt.yield) return false;
  // The job's own attempts may be waiting for input from the very task that they leave no room for.
  if (holder === starving) return holder.spec.feeds(task);
  if (remainingMs(holder, attempt.task, nowMs - sinceMs) < WORTH_INTERRUPTING_MS) return false;
  const [holding, lacking] = [shares.against(holder, starving), shares.against(starving, holder)];
  if (holding.placedWeight - attempt.task.weight >= lacking.placedWeight + task.weight) return true;
  return lacking.placedWeight === 0 && (lacking.servedAtMs === undefined || nowMs - sinceMs >= TURN_MS);
}
