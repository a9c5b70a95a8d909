import assert from 'node:assert';
import { describe } from '../../model/data.ts';
import { topicsInto } from '../../model/descriptor.ts';
import type { Place } from '../../model/failure.ts';
import { runsOf, sinkName } from '../../model/planner-state.ts';
import { addExactly } from '../../platform/exact-sum.ts';
import { remember } from '../../platform/remember.ts';
import { cursorOver } from '../../shuffle/run-cursor.ts';
import { readWhole } from '../../store/blob-io.ts';
import type { Context } from '../step.ts';
import type { TaskContext } from '../task-context.ts';
import type { Count, TaskState } from '../task-state.ts';
import type { TimeGate } from '../window/time-gate.ts';
import type { Outlet } from './outlet.ts';

/** No job has enough records for a sum of such amounts to overflow. */
const LARGEST_AMOUNT = 1e280;

export class StepContext implements Context {
  readonly params: unknown;
  state: unknown;
  inlet = '';
  /** In a task that reduces, sends on a row of any key. It is for built-ins whose rows do not come one key at a time. */
  sendReduced: Outlet = () => assert.fail('This task does not reduce.');
  readonly #task: TaskState;
  readonly #step: string;
  readonly #counters = new Map<string, Count>();
  readonly #sideFiles = new Map<string, Uint8Array>();
  readonly #broadcasts = new Map<string, unknown[]>();

  constructor(
    task: TaskState,
    step: string,
    readonly memoryBytes: number,
  ) {
    this.#task = task;
    this.#step = step;
    this.params = task.taskContext.job.params[step] ?? {};
  }

  get step(): string {
    return this.#step;
  }

  get taskContext(): TaskContext {
    return this.#task.taskContext;
  }

  /** For a scanner of a step that has windows. */
  get gate(): TimeGate {
    return this.#task.gate(this.#step);
  }

  get file(): string {
    return this.#task.file;
  }

  get line(): number {
    return this.#task.known(this.#task.line);
  }

  get sideFiles(): readonly string[] {
    return Object.keys(this.#task.taskContext.job.sideFiles);
  }

  /** A context for one of several calls that are in flight, which goes on describing that call's record. */
  fixedAt({ file, line, inlet }: Pick<Context, 'file' | 'line' | 'inlet'>): Context {
    const { known } = this.#task;
    return {
      ...(this as StepContext),
      sideFiles: this.sideFiles,
      file,
      inlet,
      get line() {
        return known(line);
      },
    };
  }

  // These are bound, so that a step can take them apart from the context.

  readonly count = (counter: string, amount = 1): void => {
    if (!(typeof amount === 'number' && Math.abs(amount) <= LARGEST_AMOUNT)) {
      throw new TypeError(`A counter goes up by a number of at most ${LARGEST_AMOUNT}, not by ${describe(amount)}.`);
    }
    const count = remember(this.#counters, counter, () => this.#task.count('counter', `${this.#step}:${counter}`));
    count.added = addExactly(count.added, amount);
  };

  readonly reject = (reason: string, place: Place): void => this.#task.reject(this.#step, reason, place);

  readonly sideFile = (name: string): Uint8Array =>
    remember(this.#sideFiles, name, () => {
      const { job, io } = this.#task.taskContext;
      if (Object.hasOwn(job.sideFiles, name)) return readWhole(io, job.sideFiles[name]);
      throw new Error(`The job has no side file ${name}. It has: ${this.sideFiles.join(', ') || 'none'}.`);
    });

  readonly all = <T>(inlet: string): readonly T[] =>
    remember(this.#broadcasts, inlet, () => {
      const { job, io, state } = this.#task.taskContext;
      const [topic] =
        topicsInto(job.descriptor, this.#step).find(
          ([, { grouping, consumers }]) =>
            grouping === 'all' && consumers.some(({ step, port }) => step === this.#step && port === inlet),
        ) ?? [];
      if (topic === undefined) throw new Error(`The inlet ${inlet} is not fed by a topic that is grouped "all".`);
      const runs = runsOf(state, sinkName('broadcast', topic));
      const records: unknown[] = [];
      for (const cursor = cursorOver(io, runs); cursor.advance(); ) records.push(cursor.value());
      return records;
    }) as T[];
}
