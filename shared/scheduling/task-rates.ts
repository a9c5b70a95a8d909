import type { Task } from '../model/work.ts';

/** The decay of a moving average. The rate follows the latest ten tasks or so. */
const DECAY = 0.9;

/** How long one job's tasks take, by stage. Sums are kept, not ratios, so a tiny task's overhead counts for little. */
export class TaskRates {
  readonly #stages = new Map<string, { ms: number; size: number }>();

  record(stage: string, size: number, ms: number): void {
    const past = this.#stages.get(stage) ?? { ms: 0, size: 0 };
    this.#stages.set(stage, { ms: past.ms * DECAY + ms, size: past.size * DECAY + size });
  }

  /** Unknown until a task of the stage is committed. */
  expectedMs({ stage, size }: Task): number | undefined {
    const past = this.#stages.get(stage);
    return past && past.size > 0 ? (past.ms / past.size) * size : undefined;
  }
}
