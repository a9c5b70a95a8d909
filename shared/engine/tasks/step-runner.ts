import { types } from 'node:util';
import { StoreError } from '../../store/store.ts';
import { JobFailed } from '../failure.ts';
import type { Chunk } from '../input/format.ts';
import { chunkOfLines } from '../input/records.ts';
import type { Key, Value } from '../rows/data.ts';
import { toLine, toText } from '../rows/text.ts';
import { copyOf } from '../rows/value-codec.ts';
import type { Emit, Scanner, Step } from '../step.ts';
import { messageOf } from './blame.ts';
import { StepContext } from './context.ts';
import { copyOfKey, type Outlet } from './outlet.ts';
import type { Count, TaskScene } from './scene.ts';

const LINES_FOR_A_SCAN = 1024;

export const isPromise = (result: unknown): result is PromiseLike<unknown> =>
  typeof (result as PromiseLike<unknown> | undefined)?.then === 'function';

/** Calls one step's functions within one task. */
export class StepRunner {
  readonly step: Step;
  readonly context: StepContext;
  private readonly index: number;
  private readonly recordsIn: Count;
  private readonly call: (record: never, emit: Emit, context: StepContext) => unknown;
  private readonly isAsync: boolean;
  /** A call has returned a promise that has yet to settle. */
  private busy = false;
  private emit: Emit = emitOf(new Map());
  /** Under `--skip-bad`, what the record in hand has emitted: a record that is skipped must leave nothing. */
  private held: (() => void)[] | undefined;
  /** A task that only combines calls nothing that has a context, so it runs no `setup` or `teardown`. */
  private isSetUp = false;
  private scanner: Scanner | undefined;
  private lines: string[] = [];
  private linesFrom = { file: '', line: 0 };

  constructor(
    private readonly scene: TaskScene,
    readonly name: string,
    memoryBytes: number,
  ) {
    const { steps, job } = scene.assignment;
    this.step = steps[name];
    this.index = Object.keys(job.descriptor.steps).indexOf(name);
    this.context = new StepContext(scene, name, memoryBytes);
    this.recordsIn = scene.count('in', name);
    this.call = this.step.map ?? this.step.generate ?? ((record: Value): void => this.addLine(record));
    this.isAsync = types.isAsyncFunction(this.call);
    scene.count('tasks', name).value = 1;
  }

  /** The first outlet is where `emit` goes. A step that only reduces in this task has none. */
  connect(outlets: ReadonlyMap<string, Outlet>): void {
    const holding =
      (outlet: Outlet): Outlet =>
      (key, value) => {
        if (this.held) this.held.push(outlet.bind(undefined, copyOfKey(key), copyOf(value)));
        else outlet(key, value);
      };
    const { skipBad } = this.scene.assignment.job;
    this.emit = emitOf(
      skipBad === 0 ? outlets : new Map([...outlets].map(([name, outlet]) => [name, holding(outlet)])),
    );
  }

  async start(maps: boolean): Promise<void> {
    this.isSetUp = maps || this.step.reduce !== undefined;
    if (!this.isSetUp) return;
    await this.guard(async () => {
      this.context.state = await this.step.setup?.(this.context);
      if (maps) this.scanner = this.step.scan?.(this.emit, this.context);
    });
  }

  async finish(): Promise<void> {
    if (!this.isSetUp) return;
    await this.guard(() => {
      this.scanLines();
      this.scanner?.flush();
      return this.step.teardown?.(this.emit, this.context);
    });
    await this.scene.settle();
  }

  /** Tells the watch that this step has the thread. */
  enter(): void {
    this.scene.assignment.vitals.enterStep(this.index);
  }

  /** Maps one record. An async step's call is left in `scene.pending`, with a copy, as the emitter carries on. */
  accept(record: unknown, inlet: string): void {
    if (this.isAsync || this.busy) this.scene.pending.push(this.map.bind(this, copyOf(record), inlet));
    else {
      const result = this.map(record, inlet);
      if (result) this.scene.pending.push(() => result);
    }
  }

  scan(chunk: Chunk): void {
    this.enter();
    try {
      this.recordsIn.value += (this.scanner as Scanner).scan(chunk) ?? 0;
    } catch (error) {
      throw this.scene.fail(error, this.name);
    }
  }

  private map(record: unknown, inlet: string): PromiseLike<void> | undefined {
    this.enter();
    this.context.inlet = inlet;
    if (this.step.scan === undefined) {
      this.recordsIn.value++;
      if (this.step.map && this.scene.assignment.job.skipBad > 0) this.held = [];
    }
    let result: unknown;
    try {
      result = this.call(record as never, this.emit, this.context);
    } catch (error) {
      this.threw(error, record);
      return undefined;
    }
    if (!isPromise(result)) {
      if (this.held) this.release(record);
      return undefined;
    }
    this.busy = true;
    return result.then(
      () => this.release(record),
      (error) => this.threw(error, record),
    );
  }

  private release(record: unknown): void {
    const held = this.held ?? [];
    this.held = undefined;
    this.busy = false;
    try {
      for (const emit of held) emit();
    } catch (error) {
      throw this.scene.fail(error, this.name, record);
    }
  }

  private threw(error: unknown, record: unknown): void {
    const skippable = this.held !== undefined && !(error instanceof JobFailed) && !(error instanceof StoreError);
    this.held = undefined;
    this.busy = false;
    if (!skippable) throw this.scene.fail(error, this.name, record);
    this.scene.reject(this.name, messageOf(error), this.scene.place(record));
  }

  private async guard(action: () => unknown): Promise<void> {
    this.enter();
    try {
      await action();
    } catch (error) {
      throw this.scene.fail(error, this.name);
    }
  }

  /** Another step's records reach a scanner as lines, many to a chunk. */
  private addLine(record: Value): void {
    const { file, line } = this.scene;
    if (this.lines.length >= LINES_FOR_A_SCAN || file !== this.linesFrom.file) this.scanLines();
    if (this.lines.length === 0) this.linesFrom = { file, line };
    const { records } = this.step.format;
    this.lines.push(records === 'table' || records === 'jsonl' ? toText(record) : toLine(record));
  }

  private scanLines(): void {
    if (this.lines.length === 0) return;
    const bytes = Buffer.from(`${this.lines.join('\n')}\n`);
    this.lines = [];
    this.scan(chunkOfLines(bytes, this.linesFrom.file, this.linesFrom.line, this.step.format));
  }
}

function emitOf(outlets: ReadonlyMap<string, Outlet>): Emit {
  const to = (name: string): Emit => {
    const emit = emits.get(name);
    if (!emit)
      throw new Error(
        `The step has no outlet ${name} to emit on here. It has: ${[...emits.keys()].join(', ') || 'none'}.`,
      );
    return emit;
  };
  const bind = (outlet: Outlet): Emit => {
    const emit = (...emitted: unknown[]): void => {
      if (emitted.length === 1) outlet(undefined, emitted[0]);
      else if (emitted[0] !== undefined) outlet(emitted[0] as Key, emitted[1]);
      else throw new TypeError('emit was given undefined for a key. Use a string, a number or an array of those.');
    };
    return Object.assign(emit, { to });
  };
  const emits = new Map([...outlets].map(([name, outlet]) => [name, bind(outlet)]));
  return emits.values().next().value ?? bind(cannotEmit);
}

function cannotEmit(): never {
  throw new Error('teardown also ends the tasks that only reduce, and cannot emit there. Emit only what map gathered.');
}
