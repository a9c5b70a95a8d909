import type { Port } from '../../model/descriptor.ts';
import { firstOutlet, topicsFrom } from '../../model/descriptor.ts';
import { bytesOf, sinkName } from '../../model/planner-state.ts';
import type { RangeOutput } from '../../model/task.ts';
import { spillSpaceFor, type TaskContext } from '../../operators/task-context.ts';
import { TaskState } from '../../operators/task-state.ts';
import { fanOut, type Outlet, recordOf, type StoredOutlet } from '../../operators/user-code/outlet.ts';
import { awaitPendingWork } from '../../operators/user-code/pending-work.ts';
import { StepRunner } from '../../operators/user-code/step-runner.ts';
import { intoWindows } from '../../operators/window/shuffle.ts';
import { windowsOf } from '../../operators/window/windows.ts';
import type { SpillSpace } from '../../shuffle/spill-space.ts';
import { type Stage, sinkBefore, sinkOfResult } from '../plan.ts';
import { mayLagBehind } from './concurrency.ts';
import { leftSideOf, listForLookups, rightSideOf } from './join.ts';
import { Sinks } from './sinks.ts';

/** A stage's steps, wired to each other and to its sinks, for one task. */
export class StageRunner {
  readonly task: TaskState;
  readonly sinks: Sinks;
  /** How long the steps last took to start. */
  setupMs = 0;
  private isStarted = false;
  private readonly spill: SpillSpace;
  /** Each step comes before the steps that it feeds. */
  private readonly runners = new Map<string, StepRunner>();

  /** `position` is where the task's range starts. */
  constructor(
    readonly taskContext: TaskContext,
    readonly stage: Stage,
    position: number,
  ) {
    const { steps } = taskContext;
    const reducing = stage.sink?.kind === 'shuffle' ? stage.sink.step : undefined;
    // Each sink and each scanner gets an equal share of the task's memory. What is broadcast is written as it comes.
    const shares =
      stage.writes.filter((sink) => !sink.startsWith(sinkName('broadcast', ''))).length +
      stage.steps.filter((step) => steps[step].scan).length;
    const memoryBytes = taskContext.memoryBytes / Math.max(1, shares);
    this.task = new TaskState(taskContext, position, (record) => this.sinks.skipped(record));
    this.spill = spillSpaceFor(taskContext);
    this.sinks = new Sinks(this.task, this.spill, memoryBytes);
    for (const step of reducing ? [reducing, ...stage.steps] : stage.steps) {
      this.runners.set(step, new StepRunner(this.task, step, memoryBytes));
    }
    for (const step of stage.steps) {
      const { keyed, outlets } = taskContext.job.descriptor.steps[step];
      const wired = Object.keys(outlets).map((port, index): [string, Outlet] => [
        port,
        keyed && index === 0 ? this.beforeShuffle(step) : this.outlet({ step, port }),
      ]);
      const { concurrency = 1 } = steps[step];
      const overlaps = concurrency > 1 && mayLagBehind(taskContext.job.descriptor, [...this.runners.keys()], step);
      this.runner(step).connect(new Map(wired), overlaps ? concurrency : 1);
    }
  }

  /** See `TaskContext.keepCompiled`. */
  keepCompiled(name: string, value: unknown): void {
    this.taskContext.keepCompiled?.(`${this.stage.label}/${name}`, value);
  }

  runner(step: string): StepRunner {
    return this.runners.get(step) as StepRunner;
  }

  /** Takes what the `map` of a keyed step emits. */
  private beforeShuffle(step: string): Outlet {
    const { join } = this.taskContext.steps[step];
    const windows = windowsOf(this.taskContext.job, step);
    if (windows) return this.beforeWindows(step, intoWindows(windows, this.sinks.shuffle(step)));
    if (!join) return this.sinks.shuffle(step);
    return (this.stage.rightSides.includes(step) ? rightSideOf : leftSideOf)(this, step, join);
  }

  /** Keeps out the late records of a `map`. A scanner does that itself, before it folds its rows together. */
  private beforeWindows(step: string, outlet: Outlet): Outlet {
    if (this.taskContext.steps[step].scan) return outlet;
    const { task } = this;
    const gate = task.gate(step);
    let last = { record: 0, time: Number.NaN, isAdmitted: false };
    return (key, value) => {
      const [time] = key as [number];
      // One record of the input is one witness of its time, however many a `flatMap` has made of it.
      if (task.record !== last.record || time !== last.time) {
        last = { record: task.record, time, isAdmitted: gate.admit(time, () => task.place(value)) };
      }
      if (last.isAdmitted) outlet(key, value);
    };
  }

  /** Takes the rows that a keyed step makes from the values of a key. */
  keyedOutlet(step: string): Outlet {
    const { job, steps } = this.taskContext;
    const outlet = this.outlet(firstOutlet(job.descriptor, step));
    const { forward } = steps[step];
    return forward ? (key, value) => forward(key ?? null, value, outlet) : outlet;
  }

  /** Returns a function that counts each record of the outlet, and sends it to the outlet's consumers and results. */
  outlet(port: Port): Outlet {
    const { job, steps } = this.taskContext;
    const topics = topicsFrom(job.descriptor, port);
    const counts = [this.task.count('out', port.step), ...topics.map(([name]) => this.task.count('topic', name))];
    const deliver = fanOut(
      topics.flatMap(([name, { consumers, grouping }]) => {
        if (consumers.length === 0) return [this.sinks.result(sinkOfResult(job, name), steps[port.step])];
        return (grouping === 'all' ? consumers.slice(0, 1) : consumers).map((consumer) => this.inlet(name, consumer));
      }),
    );
    const send: Outlet = (key, value) => {
      for (let i = 0; i < counts.length; i++) counts[i].value++;
      deliver(key, value);
    };
    send.sendRows = (selection) => {
      if (!deliver.sendRows?.(selection)) return false;
      for (const count of counts) count.value += selection.rows.length;
      return true;
    };
    return send;
  }

  /** Like `outlet`, but it passes rows on without decoding them. It exists only if they go to one result and nowhere else. */
  storedOutlet(port: Port): StoredOutlet | undefined {
    const { job, steps } = this.taskContext;
    const topics = topicsFrom(job.descriptor, port);
    if (topics.length !== 1 || topics[0][1].consumers.length > 0) return undefined;
    const [[topic]] = topics;
    const deliver = this.sinks.storedResult(sinkOfResult(job, topic), steps[port.step]);
    if (!deliver) return undefined;
    const [out, records] = [this.task.count('out', port.step), this.task.count('topic', topic)];
    return (row) => {
      if (!deliver(row)) return false;
      out.value++;
      records.value++;
      return true;
    };
  }

  /** Returns a function that takes a topic's records to one consumer, either directly or through a sink. */
  inlet(topic: string, consumer: Port): Outlet {
    const { job } = this.taskContext;
    const sink = sinkBefore(job, topic, consumer);
    if (sink) return this.sinks.before(sink, consumer, job.descriptor.topics[topic].grouping);
    const runner = this.runner(consumer.step);
    const accept: Outlet = (key, value) => runner.accept(recordOf(key, value), consumer.port);
    if (runner.step.scan) accept.sendRows = (selection) => runner.scanRows(selection, consumer.port);
    return accept;
  }

  /** Sets the steps up, unless they are. */
  async start(): Promise<void> {
    if (this.isStarted) return;
    this.isStarted = true;
    const startedAt = performance.now();
    for (const [step, runner] of this.runners) await runner.start(this.stage.steps.includes(step));
    this.setupMs = performance.now() - startedAt;
  }

  /** Tears the steps down, as at the end of a task. They can be started again. */
  async stopSteps(): Promise<void> {
    if (!this.isStarted) return;
    this.isStarted = false;
    this.task.text = undefined;
    this.task.moveTo('', 0);
    for (const runner of this.runners.values()) await runner.finish();
  }

  async finish(): Promise<Pick<RangeOutput, 'runs' | 'tally' | 'spills'>> {
    await this.stopSteps();
    await awaitPendingWork(this.task, [...this.runners.keys()]);
    const runs = this.sinks.finish();
    this.keepCompiled('steps', this);
    for (const [sink, written] of Object.entries(runs)) this.task.count('written', sink).value = bytesOf(written);
    for (const step of this.stage.rightSides) listForLookups(this.taskContext.state, step, runs);
    return { runs, tally: this.task.finish(this.sinks.topRows.rows), spills: this.spill.spills };
  }
}
