import type { ClusterView, Role, Task, Work } from '../../model/work.ts';
import type { JobScenario, Spread } from './scenario.ts';

/** A job's tasks, drawn once so that every leader finds the same. */
export interface DrawnJob extends JobScenario {
  id: string;
  weights: Float64Array;
  durationsMs: Float64Array;
}

/** The part of the job's task number `index` that starts `fromMs` into it. Its `size` is milliseconds of work. */
export interface SimulatedTask extends Task {
  index: number;
  fromMs: number;
}

/** What an attempt covered, and the capacity that it held meanwhile. */
export interface Piece {
  index: number;
  fromMs: number;
  toMs: number;
  weightMs: number;
}

/** Everything committed, latest first. It is a list so that each ledger can share the one before it. */
export interface Commits {
  piece: Piece;
  earlier: Commits | undefined;
}

export interface WorkState {
  /** No task from this number on has been started. */
  next: number;
  /** Ready tasks from before `next`. */
  backlog: SimulatedTask[];
  waitingWeight: number;
  commits: Commits | undefined;
}

const MAPPERS: readonly Role[] = ['mapper'];

export function drawJob(job: JobScenario, number: number, random: () => number): DrawnJob {
  const draw = ([least, most]: Spread): Float64Array =>
    new Float64Array(job.tasks).map(() => least + Math.floor(random() * (most - least + 1)));
  const id = `job-${number}`;
  return { ...job, id, name: job.name || id, weights: draw(job.weight), durationsMs: draw(job.duration) };
}

/** Whether the commits cover every task from end to end, with no gap and no overlap. */
export function coversExactlyOnce({ durationsMs }: DrawnJob, pieces: Piece[]): boolean {
  const reachedMs = new Float64Array(durationsMs.length);
  for (const { index, fromMs, toMs } of pieces.toSorted((a, b) => a.fromMs - b.fromMs)) {
    if (reachedMs[index] !== fromMs) return false;
    reachedMs[index] = toMs;
  }
  return durationsMs.every((ms, index) => reachedMs[index] === ms);
}

/** A job of independent tasks. It trusts the reactor, so that a task committed twice or never shows in `commits`. */
export class SimulatedWork implements Work<SimulatedTask, Piece> {
  readonly failure = undefined;
  readonly leastWeight: number;
  readonly #job: DrawnJob;
  readonly #backlog: Map<string, SimulatedTask>;
  #next: number;
  #waitingWeight: number;
  #commits: Commits | undefined;
  #live = 0;
  #workers = 1;

  constructor(job: DrawnJob, state: WorkState | undefined) {
    this.#job = job;
    [this.leastWeight] = job.weight;
    this.#next = state?.next ?? 0;
    this.#backlog = new Map(state?.backlog.map((task) => [task.id, task]));
    this.#waitingWeight = state?.waitingWeight ?? job.weights.reduce((sum, weight) => sum + weight, 0);
    this.#commits = state?.commits;
  }

  get state(): WorkState {
    const backlog = [...this.#backlog.values()];
    return { next: this.#next, backlog, waitingWeight: this.#waitingWeight, commits: this.#commits };
  }

  get done(): boolean {
    return this.#live === 0 && this.waiting().count === 0;
  }

  *ready({ capacities }: ClusterView): Iterable<SimulatedTask> {
    this.#workers = Math.max(1, capacities.mapper.length);
    yield* this.#backlog.values();
    for (let index = this.#next; index < this.#job.tasks; index++) yield this.#whole(index);
  }

  waiting(): { count: number; weight: number } {
    return { count: this.#backlog.size + this.#job.tasks - this.#next, weight: this.#waitingWeight };
  }

  start(task: SimulatedTask): void {
    for (; this.#next <= task.index; this.#next++) {
      const passed = this.#whole(this.#next);
      this.#backlog.set(passed.id, passed);
    }
    if (this.#backlog.delete(task.id)) this.#waitingWeight -= task.weight;
    this.#live++;
  }

  abandon(task: SimulatedTask): void {
    this.#live--;
    this.#offer(task);
  }

  commit(task: SimulatedTask, piece: Piece): void {
    this.#live--;
    this.#commits = { piece, earlier: this.#commits };
    const endMs = task.fromMs + task.size;
    const shareMs = Math.ceil((endMs - piece.toMs) / this.#workers);
    for (let fromMs = piece.toMs; fromMs < endMs; fromMs += shareMs) {
      this.#offer(this.#part(task.index, fromMs, Math.min(shareMs, endMs - fromMs)));
    }
  }

  wakeAt(): undefined {
    return undefined;
  }

  #offer(task: SimulatedTask): void {
    this.#backlog.set(task.id, task);
    this.#waitingWeight += task.weight;
  }

  #whole(index: number): SimulatedTask {
    return this.#part(index, 0, this.#job.durationsMs[index]);
  }

  #part(index: number, fromMs: number, size: number): SimulatedTask {
    const { name, weights, divisible } = this.#job;
    const id = `${index}+${fromMs}`;
    return { id, label: name, stage: name, size, roles: MAPPERS, weight: weights[index], divisible, index, fromMs };
  }
}
