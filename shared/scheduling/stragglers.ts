import type { Task } from '../model/work.ts';
import type { Pool } from './pool.ts';
import type { Running } from './running.ts';
import type { ScheduledJob } from './scheduled-job.ts';

/**
 * A yield costs a table flush, so work is shared out only when this much of it is left. More is asked of an attempt that has
 * not said how far it is, since its time left is then a rough guess.
 */
const WORTH_SHARING_MS = { measured: 500, guessed: 1500 };
/** An attempt is left alone for this long, so that brief jobs end undisturbed. */
const GRACE_MS = { measured: 300, guessed: 1000 };
const STRAGGLING_AFTER_MS = 3000;
const STRAGGLING_FACTOR = 3;
/** When many attempts are late at once, the cause is shared and speculative attempts would only add to it. */
const MAX_SPECULATIVE_SHARE = 0.1;

/** If its rate is unknown, an attempt is expected to last as long again. Once overdue, it is expected to last as long as it is late. */
export function remainingMs(job: ScheduledJob, task: Task, ageMs: number): number {
  return Math.abs((job.rates.expectedMs(task) ?? 0) - ageMs);
}

/** The time left at the speed that the attempt itself has shown, if it has said how far it is. */
function measuredMsLeft(
  { attempt: { covered }, coveredAtMs }: Running,
  ageMs: number,
  nowMs: number,
): number | undefined {
  if (!covered || coveredAtMs === undefined) return undefined;
  return Math.max(0, ageMs - (nowMs - coveredAtMs)) / covered - ageMs;
}

/** Whether a speculative attempt is likely to end first. The loser's thread is ended, so one that does not is costly. */
function isLate(job: ScheduledJob, running: Running, ageMs: number, nowMs: number): boolean {
  const { task } = running.attempt;
  const atRateMs = job.rates.expectedMs(task);
  if (atRateMs === undefined) return false;
  const expectedMs = Math.max(atRateMs, job.spec.work.overheadMs?.(task) ?? 0);
  if (ageMs <= Math.max(STRAGGLING_AFTER_MS, STRAGGLING_FACTOR * expectedMs)) return false;
  // The time left is negative for an attempt that should have ended by its own word. It may be flushing, or it may have hung.
  const leftMs = measuredMsLeft(running, ageMs, nowMs);
  return leftMs === undefined || Math.abs(leftMs) > expectedMs;
}

/** Puts idle workers to use on a job that has no task left to give them. */
export function helpStragglers(job: ScheduledJob, pool: Pool, nowMs: number): void {
  if (job.blocked || nowMs < job.pausedUntilMs) return;
  const attempts = [...job.running.values()];
  const ageMs = ({ sinceMs }: Running): number => (job.arriving ? 0 : nowMs - Math.max(sinceMs, job.fedAtMs));
  // While one attempt prepares input, the others may only be waiting for it.
  const preparing = attempts.filter(({ attempt }) => job.spec.feeds(attempt.task));
  if (preparing.length === 0) shareOut(job, attempts, pool, ageMs, nowMs);

  let allowed = Math.ceil(attempts.length * MAX_SPECULATIVE_SHARE) - attempts.filter((each) => each.sibling).length / 2;
  for (const running of attempts) {
    const { task, worker } = running.attempt;
    const member = pool.loadOf(worker)?.member;
    const silent = member?.state === 'delayed' && member.latest?.phase !== 'leaving';
    const late = (preparing.length === 0 || preparing.includes(running)) && isLate(job, running, ageMs(running), nowMs);
    if (running.sibling || !(silent || (late && allowed > 0))) continue;
    const load = pool.idle(job.spec.blueprint, task);
    if (!load) continue;
    job.startSpeculative(running, load);
    allowed--;
  }
}

/** Asks the attempt with the most work left to yield, so that the rest of its range can be divided among more workers. */
function shareOut(
  job: ScheduledJob,
  attempts: Running[],
  pool: Pool,
  ageOf: (running: Running) => number,
  nowMs: number,
): void {
  if (attempts.some(({ attempt }) => attempt.yield)) return;
  const candidates = attempts.flatMap((running) => {
    const { task } = running.attempt;
    const ageMs = ageOf(running);
    const measuredMs = measuredMsLeft(running, ageMs, nowMs);
    const basis: keyof typeof GRACE_MS = measuredMs === undefined ? 'guessed' : 'measured';
    const mayYield = task.divisible && task.isShareable !== false && !running.sibling && ageMs > GRACE_MS[basis];
    return mayYield ? [{ running, task, ageMs, basis, leftMs: measuredMs ?? remainingMs(job, task, ageMs) }] : [];
  });
  if (candidates.length === 0) return;
  const { running, task, ageMs, basis, leftMs } = candidates.reduce((a, b) => (b.leftMs > a.leftMs ? b : a));
  const load = pool.idle(job.spec.blueprint, task);
  if (!load) return;

  const newcomer = load.onlineSinceMs > running.sinceMs;
  // Some work cannot be spread, such as a step with `parallelism: 1`. Each yield that gains nothing doubles the wait.
  const patience = !newcomer && job.shared && attempts.length <= job.shared.attempts ? 2 * job.shared.patience : 1;
  const cautiousMs = newcomer || basis === 'measured' ? leftMs : remainingMs(job, task, ageMs - GRACE_MS.guessed);
  // Halving what is left must save more than the new tasks cost.
  const worthMs = Math.max(WORTH_SHARING_MS[basis], 2 * (job.spec.work.overheadMs?.(task) ?? 0));
  if (Math.min(leftMs, cautiousMs) < worthMs || ageMs < patience * GRACE_MS[basis]) return;
  job.shared = { attempts: attempts.length, patience };
  job.askToYield(running);
}
