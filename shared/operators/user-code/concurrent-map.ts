import { copyOf } from '../../columns/value-codec.ts';
import type { Context, Emit } from '../step.ts';
import type { TaskState } from '../task-state.ts';
import type { StepContext } from './context.ts';
import { emitOf } from './emit.ts';
import { copyOfKey, type Outlet } from './outlet.ts';

/** Later calls may end and be replaced while the earliest is slow, until this many times the concurrency are held. */
const LOOK_AHEAD = 4;

/** What the step's runner does for a `ConcurrentMap`. */
export interface Mapper {
  readonly context: StepContext;
  readonly outlets: ReadonlyMap<string, Outlet>;
  enter(): void;
  /** Calls the step's `map`. */
  callMap(record: unknown, emit: Emit, context: Context): unknown;
  /** Ends a call in its turn: it sends on the emits, or deals with the error that the call threw. */
  conclude(record: unknown, outcome: Outcome): void;
  failFromCallback(error: Error): void;
}

export type Outcome = { emits: (() => void)[] } | { error: unknown };

interface Call {
  record: unknown;
  inlet: string;
  file: string;
  line: number;
  /** The record as it was written, taken before `map` could change it. */
  text: string;
  outcome?: Outcome;
}

/**
 * Keeps several calls of an async `map` in flight. Each call's emits and error wait until all earlier calls have been
 * concluded, so the output and the first failure are those of one call at a time.
 */
export class ConcurrentMap {
  /** In input order. The first `started` have been called. */
  private readonly calls: Call[] = [];
  private started = 0;
  private inFlight = 0;
  private isAdvancing = false;
  private wake = (): void => {};

  constructor(
    private readonly task: TaskState,
    private readonly mapper: Mapper,
    private readonly concurrency: number,
  ) {}

  /** Takes a record. The task's pending work then lasts until its call has started. */
  accept(record: unknown, inlet: string): void {
    const { file, line, text = '' } = this.task.place(record);
    this.calls.push({ record: copyOf(record), inlet, file, line: line ?? 0, text });
    this.task.pending.push(() => this.advanceUntil(() => this.started === this.calls.length));
  }

  /** Waits for every call, and concludes it. */
  drain(): Promise<void> {
    return this.advanceUntil(() => this.calls.length === 0);
  }

  private async advanceUntil(isEnough: () => boolean): Promise<void> {
    // The loop that is under way also starts the calls that were added meanwhile.
    if (this.isAdvancing) return;
    this.isAdvancing = true;
    const { task, calls, concurrency } = this;
    const { file, line, text } = task;
    while (!isEnough()) {
      const [earliest] = calls;
      const hasRoom = this.inFlight < concurrency && this.started < concurrency * LOOK_AHEAD;
      if (earliest.outcome) await this.concludeEarliest(earliest.outcome);
      else if (hasRoom && this.started < calls.length) this.start(calls[this.started++]);
      else {
        // If the watchdog ends the task now, it blames the call that has taken longest.
        this.moveTo(earliest);
        await new Promise<void>((wake) => Object.assign(this, { wake }));
      }
    }
    task.moveTo(file, line);
    task.text = text;
    this.isAdvancing = false;
  }

  private moveTo({ file, line, text }: Call): void {
    this.task.moveTo(file, line);
    this.task.text = () => text;
    this.mapper.enter();
  }

  private start(call: Call): void {
    const { mapper } = this;
    const emits: (() => void)[] = [];
    const held = [...mapper.outlets].map(([name, outlet]): [string, Outlet] => [
      name,
      (key, value) => emits.push(outlet.bind(undefined, copyOfKey(key), copyOf(value))),
    ]);
    const emitter = { isCalled: true, failFromCallback: (error: Error) => mapper.failFromCallback(error) };
    const end = (outcome: Outcome): void => {
      emitter.isCalled = false;
      call.outcome = outcome;
      this.inFlight--;
      this.wake();
    };
    this.moveTo(call);
    this.inFlight++;
    new Promise((resolve) => {
      resolve(mapper.callMap(call.record, emitOf(new Map(held), emitter), mapper.context.fixedAt(call)));
    }).then(
      () => end({ emits }),
      (error) => end({ error }),
    );
  }

  private async concludeEarliest(outcome: Outcome): Promise<void> {
    const call = this.calls.shift() as Call;
    this.started--;
    this.moveTo(call);
    const earlierWork = this.task.pending.length;
    this.mapper.conclude(call.record, outcome);
    await this.task.settle(earlierWork);
  }
}
