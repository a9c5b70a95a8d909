import type { ScheduledJob } from './scheduled-job.ts';

/** The weight that a job or an owner holds, and when it last had a task started. */
type Holding = Pick<ScheduledJob, 'placedWeight' | 'servedAtMs'>;

const byNeed = (a: Holding, b: Holding): number =>
  a.placedWeight - b.placedWeight || (a.servedAtMs ?? -1) - (b.servedAtMs ?? -1);

/** What each owner's jobs hold together. Workers are shared between owners first, and then between an owner's jobs. */
export class Shares {
  readonly #owners = new Map<string | undefined, Holding>();

  constructor(jobs: Iterable<ScheduledJob>) {
    for (const job of jobs) this.add(job, job.placedWeight);
  }

  get hasSeveralOwners(): boolean {
    return this.#owners.size > 1;
  }

  /** Counts more weight that the job has come to hold. */
  add({ spec, servedAtMs }: ScheduledJob, weight: number): void {
    const held = this.#owners.get(spec.owner) ?? { placedWeight: 0, servedAtMs };
    held.placedWeight += weight;
    if (servedAtMs !== undefined) held.servedAtMs = Math.max(held.servedAtMs ?? servedAtMs, servedAtMs);
    this.#owners.set(spec.owner, held);
  }

  /** What counts for a job when it competes with a rival: its own holding if they have one owner, else its owner's. */
  against(job: ScheduledJob, rival: ScheduledJob): Holding {
    return job.spec.owner === rival.spec.owner ? job : (this.#owners.get(job.spec.owner) ?? job);
  }

  /** Whoever holds least goes first, and among those whoever has waited longest. */
  readonly byNeed = (a: ScheduledJob, b: ScheduledJob): number =>
    byNeed(this.against(a, b), this.against(b, a)) || byNeed(a, b);
}
