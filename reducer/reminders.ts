import type { Heartbeat } from '../shared/model/heartbeat.ts';
import type { Attempt } from '../shared/model/ledger.ts';
import type { Notice } from '../shared/model/messages.ts';

/** The next heartbeat may have been on its way when the notice came, so only the one after it shows a loss. */
const BEATS_TO_WAIT = 2;

/** Finds the notices that were lost, by comparing ledgers with heartbeats. It spares the workers any search for work. */
export class Reminders {
  /** For each attempt that its worker does not hold, the first heartbeat that showed so. */
  #missingSince = new Map<string, number>();

  /** `listed` has the attempts in each job's stored ledger. Returns the notices to send again. */
  due(listed: Iterable<[job: string, attempts: Attempt[]]>, beats: ReadonlyMap<string, Heartbeat>): Notice[] {
    const missingSince = new Map<string, number>();
    const notices: Notice[] = [];
    for (const [job, attempts] of listed) {
      for (const { id, worker } of attempts) {
        const heartbeat = beats.get(worker);
        if (!heartbeat?.attempts || heartbeat.attempts.includes(id)) continue;
        const since = this.#missingSince.get(id) ?? heartbeat.beat;
        if (heartbeat.beat - since >= BEATS_TO_WAIT) notices.push({ worker, job });
        else missingSince.set(id, since);
      }
    }
    this.#missingSince = missingSince;
    return notices;
  }
}
