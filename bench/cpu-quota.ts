// Holds processes to a share of a core as a container's quota does, but with no privileges: each is stopped while it has
// used more CPU time than it has earned.
import type { ChildProcess } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** A process may save up its share of this long, which is the period of a container's quota. */
const PERIOD_MS = 100;
const CHECK_MS = 4;

/** The CPU time of each of a process's threads, by id. The total in `stat` counts only hundredths of a second. */
function threadTimesMs(pid: number): Map<string, number> {
  const times = new Map<string, number>();
  for (const thread of readdirSync(`/proc/${pid}/task`)) {
    try {
      times.set(thread, Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10) / 1e6);
    } catch {
      // The thread has ended since it was listed.
    }
  }
  return times;
}

class Quota {
  private timesMs: Map<string, number>;
  private creditMs = 0;
  private checkedAtMs = performance.now();

  constructor(
    private readonly child: ChildProcess,
    private readonly share: number,
  ) {
    this.timesMs = threadTimesMs(child.pid as number);
  }

  check(): void {
    const wasRunning = this.creditMs >= 0;
    const nowMs = performance.now();
    const earnedMs = (nowMs - this.checkedAtMs) * this.share;
    this.checkedAtMs = nowMs;
    this.creditMs = Math.min(this.creditMs + earnedMs - (wasRunning ? this.takeUsedMs() : 0), PERIOD_MS * this.share);
    if (wasRunning !== this.creditMs >= 0) this.child.kill(wasRunning ? 'SIGSTOP' : 'SIGCONT');
  }

  private takeUsedMs(): number {
    const before = this.timesMs;
    this.timesMs = threadTimesMs(this.child.pid as number);
    return [...this.timesMs].reduce((sum, [thread, ms]) => sum + ms - (before.get(thread) ?? 0), 0);
  }
}

/** Returns a function that lifts the quotas. */
export function holdToShares(held: readonly { child: ChildProcess; share: number }[]): () => void {
  const quotas = held.map(({ child, share }) => new Quota(child, share));
  const timer = setInterval(() => {
    for (const quota of quotas) quota.check();
  }, CHECK_MS);
  return () => {
    clearInterval(timer);
    for (const { child } of held) child.kill('SIGCONT');
  };
}
