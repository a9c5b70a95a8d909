import type { Balancer } from '../model/job.ts';

/** A worker as a balancer sees it. `weight` and `count` cover the attempts of all jobs. */
export interface Loaded {
  capacity: number;
  weight: number;
  count: number;
}

/** Of the workers with room for a task, the one with the lowest score gets it. Ties go to the first by name. */
export const SCORES: Record<Balancer['name'], (worker: Loaded) => number> = {
  'fair-weight': ({ weight, capacity }) => weight / capacity,
  'even-weight': ({ weight }) => weight,
  'even-size': ({ count }) => count,
  'spill-over': () => 0,
};

/** An empty worker ignores the limit, or a task heavier than the limit would never run. */
export function roomUnderLimit({ limit }: Balancer, { weight, count }: Loaded): number {
  return limit === undefined || count === 0 ? Number.POSITIVE_INFINITY : limit - weight;
}
