import { types } from 'node:util';
import { RowSelection } from '../../columns/column-batch.ts';
import { StoredRecord } from '../../columns/stored-fields.ts';
import { copyOf } from '../../columns/value-codec.ts';
import type { Value } from '../../model/data.ts';
import { JobFailed } from '../../model/failure.ts';
import type { Chunk } from '../../model/input-options.ts';
import { messageOf } from '../../platform/errors.ts';
import { StoreError } from '../../store/store.ts';
import type { Context, Emit, Step } from '../step.ts';
import type { Count, TaskState } from '../task-state.ts';
import { ConcurrentMap, type Mapper, type Outcome } from './concurrent-map.ts';
import { StepContext } from './context.ts';
import { type Emitter, emitOf } from './emit.ts';
import { copyOfKey, type Outlet } from './outlet.ts';
import { ScanOperator } from './scan-operator.ts';

export const isPromise = (result: unknown): result is PromiseLike<unknown> =>
  typeof (result as PromiseLike<unknown> | undefined)?.then === 'function';

/** Calls one step's functions within one task. */
export class StepRunner implements Emitter, Mapper {
  readonly step: Step;
  readonly context: StepContext;
  private readonly index: number;
  private readonly recordsIn: Count;
  private readonly call: (record: never, emit: Emit, context: Context) => unknown;
  /** These are copied from the step, since V8 gives each job's step another hidden class. */
  private readonly isAsync: boolean;
  private readonly scans: boolean;
  private readonly maySkip: boolean;
  /** Whether a call of the step's code is under way, or has returned a promise that has not settled. */
  isCalled = false;
  private emit: Emit = emitOf(new Map(), this);
  /** Under `--skip-bad`, the current record's emits wait here, since a record that is skipped must leave nothing. */
  private held: (() => void)[] | undefined;
  /** A task that only combines calls nothing that has a context, so it runs no `setup` or `teardown`. */
  private isSetUp = false;
  private scanner: ScanOperator | undefined;
  private concurrent: ConcurrentMap | undefined = undefined;
  outlets: ReadonlyMap<string, Outlet> = new Map();

  constructor(
    private readonly task: TaskState,
    readonly name: string,
    memoryBytes: number,
  ) {
    const { steps, job } = task.taskContext;
    this.step = steps[name];
    this.index = Object.keys(job.descriptor.steps).indexOf(name);
    this.context = new StepContext(task, name, memoryBytes);
    this.recordsIn = task.count('in', name);
    this.call = this.step.map ?? this.step.generate ?? ((record: Value): void => this.scanner?.addRecord(record));
    this.isAsync = types.isAsyncFunction(this.call);
    this.scans = this.step.scan !== undefined;
    this.maySkip = !this.scans && this.step.map !== undefined && job.skipBad > 0;
    task.count('tasks', name).value = 1;
  }

  /** The first outlet is where `emit` goes. A step that only reduces in this task has none. */
  connect(outlets: ReadonlyMap<string, Outlet>, concurrency: number): void {
    this.outlets = outlets;
    if (concurrency > 1) this.concurrent = new ConcurrentMap(this.task, this, concurrency);
    this.emit = emitOf(new Map([...outlets].map(([name, outlet]) => [name, this.wrap(outlet)])), this);
  }

  /** Wraps an outlet with what must happen to each emit on its way there. */
  private wrap(outlet: Outlet): Outlet {
    const { job, liveness } = this.task.taskContext;
    if (this.step.scan) {
      // One call of a scanner may flush all that it has gathered from many chunks, so each row is a sign of life.
      return (key, value) => {
        liveness.beat();
        if (value instanceof RowSelection && key === undefined) this.sendRows(outlet, value);
        else outlet(key, value);
      };
    }
    if (job.skipBad === 0) return outlet;
    return (key, value) => {
      if (!this.held) outlet(key, value);
      else
        this.held.push(outlet.bind(undefined, copyOfKey(key), value instanceof StoredRecord ? value : copyOf(value)));
    };
  }

  private sendRows(outlet: Outlet, selection: RowSelection): void {
    const { batch, rows } = selection;
    if (rows.length === 0 || outlet.sendRows?.(selection)) return;
    for (const row of rows) {
      this.task.moveTo(batch.file, batch.rowLines[row]);
      outlet(undefined, batch.recordAt(row, 'exact'));
    }
  }

  async start(maps: boolean): Promise<void> {
    this.isSetUp = maps || this.step.reduce !== undefined;
    if (!this.isSetUp) return;
    await this.guard(async () => {
      this.context.state = await this.step.setup?.(this.context);
      const { step, context } = this;
      if (!maps || !step.scan) return;
      this.scanner = new ScanOperator(step.scan(this.emit, context), step.format, this.task, this.name, context);
    });
  }

  async finish(): Promise<void> {
    if (!this.isSetUp) return;
    await this.concurrent?.drain();
    await this.guard(() => {
      this.scanner?.flush();
      return this.step.teardown?.(this.emit, this.context);
    });
    await this.task.settle();
  }

  /** Records that this step is running, for the main thread's watchdog. */
  enter(): void {
    this.task.taskContext.liveness.enterStep(this.index);
  }

  /** Maps one record. An async step's call waits in `task.pending` with a copy, since the emitter may change the record. */
  accept(record: unknown, inlet: string): void {
    if (this.concurrent) this.concurrent.accept(record, inlet);
    else if (this.isAsync || this.isCalled) this.task.pending.push(this.map.bind(this, copyOf(record), inlet));
    else {
      const result = this.map(record, inlet);
      if (result) this.task.pending.push(() => result);
    }
  }

  callMap(record: unknown, emit: Emit, context: Context): unknown {
    this.recordsIn.value++;
    return this.call(record as never, emit, context);
  }

  conclude(record: unknown, outcome: Outcome): void {
    if ('emits' in outcome) {
      this.held = outcome.emits;
      this.release(record);
    } else {
      if (this.task.taskContext.job.skipBad > 0) this.held = [];
      this.threw(outcome.error, record);
    }
  }

  scan(chunk: Chunk): void {
    this.callScanner((scanner) => scanner.addChunk(chunk));
  }

  /** See `ScanOperator.addRows`. */
  scanRows(selection: RowSelection, inlet: string): boolean {
    return this.callScanner((scanner) => scanner.addRows(selection, inlet));
  }

  private callScanner<Result>(call: (scanner: ScanOperator) => Result): Result {
    const { isCalled } = this;
    this.enter();
    this.isCalled = true;
    try {
      return call(this.scanner as ScanOperator);
    } catch (error) {
      throw this.fail(error);
    } finally {
      this.isCalled = isCalled;
    }
  }

  /** Returns the error to throw. */
  fail(error: unknown, record?: unknown): Error {
    return this.task.fail(error, this.name, record);
  }

  failFromCallback(error: Error): void {
    this.task.failFromCallback(error, this.name);
  }

  private map(record: unknown, inlet: string): PromiseLike<void> | undefined {
    this.enter();
    this.context.inlet = inlet;
    if (!this.scans) this.recordsIn.value++;
    if (this.maySkip) this.held = [];
    let result: unknown;
    this.isCalled = true;
    try {
      result = this.call(record as never, this.emit, this.context);
    } catch (error) {
      this.threw(error, record);
      return undefined;
    }
    if (!isPromise(result)) {
      this.isCalled = false;
      if (this.held) this.release(record);
      return undefined;
    }
    return result.then(
      () => this.release(record),
      (error) => this.threw(error, record),
    );
  }

  private release(record: unknown): void {
    const held = this.held ?? [];
    this.held = undefined;
    this.isCalled = false;
    try {
      for (const emit of held) emit();
    } catch (error) {
      throw this.fail(error, record);
    }
  }

  private threw(error: unknown, record: unknown): void {
    const skippable = this.held !== undefined && !(error instanceof JobFailed) && !(error instanceof StoreError);
    this.held = undefined;
    this.isCalled = false;
    if (!skippable) throw this.fail(error, record);
    this.task.reject(this.name, messageOf(error), this.task.place(record));
  }

  private async guard(action: () => unknown): Promise<void> {
    this.enter();
    this.isCalled = true;
    try {
      await action();
    } catch (error) {
      throw this.fail(error);
    }
    this.isCalled = false;
  }
}
