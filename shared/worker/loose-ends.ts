import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import type { Vitals } from '../engine/tasks/vitals.ts';
import { formatDuration } from '../platform/units.ts';

const PATIENCE_MS = 2000;
const POLL_MS = 5;

const STILL_RUNNING =
  `A timer, request or connection outlived its task by ${formatDuration(PATIENCE_MS)}, and is no longer waited for. ` +
  'If it emits, the result lacks that. Await it, or end it in teardown.';

/** The thread's own ports are always open. */
const isAnyPending = (): boolean => process.getActiveResourcesInfo().some((kind) => kind !== 'MessagePort');

/**
 * What a blueprint has started and not awaited. A task that waits for it sees a late `emit`, and fails. The wait has one
 * limit for the whole job, since a pool of connections or a timeout that lost its race is harmless, and looks the same.
 */
export class LooseEnds {
  private patienceMs = PATIENCE_MS;

  constructor(
    private readonly vitals: Vitals,
    private readonly warn: (text: string) => void,
  ) {}

  async settle(): Promise<void> {
    await turn();
    while (this.patienceMs > 0 && isAnyPending()) {
      this.vitals.beat();
      await sleep(POLL_MS);
      this.patienceMs -= POLL_MS;
      if (this.patienceMs <= 0) this.warn(STILL_RUNNING);
    }
  }
}
