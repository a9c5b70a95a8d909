import type { App } from '../shared/model/app.ts';
import type { Job } from '../shared/model/job.ts';
import { followStartOf, type PlannerState } from '../shared/model/planner-state.ts';
import { Follower } from './follower.ts';

interface Following {
  ended: AbortController;
  throughBytes: number;
}

/** Keeps one `Follower` running for each collection that an open stream follows. */
export class Followers {
  readonly #jobs = new Map<string, Following>();

  constructor(
    private readonly app: App,
    private readonly signal: AbortSignal,
    private readonly onBatch: (job: string) => void,
  ) {
    signal.addEventListener('abort', () => {
      for (const job of this.#jobs.keys()) this.stop(job);
    });
  }

  /** Takes a state that is in the job's ledger. Following starts once the documents that were there have been counted. */
  update(job: Job, state: PlannerState): void {
    if (!job.stream || !job.places || state.through === 0 || this.signal.aborted) return;
    const known = this.#jobs.get(job.id);
    const following = known ?? { ended: new AbortController(), throughBytes: 0 };
    following.throughBytes = state.throughBytes;
    if (known) return;
    this.#jobs.set(job.id, following);
    for (const place of job.places.inputs.keys()) {
      const start = followStartOf(state, place);
      if (!start) continue;
      const throughBytes = (): number => following.throughBytes;
      const onBatch = (): void => this.onBatch(job.id);
      void new Follower(this.app, job, place, { start, throughBytes, onBatch, signal: following.ended.signal }).run();
    }
  }

  stop(job: string): void {
    this.#jobs.get(job)?.ended.abort();
    this.#jobs.delete(job);
  }
}
