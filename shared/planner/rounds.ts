import { publishEventTimes } from '../model/event-time.ts';
import type { JobSpec } from '../model/job.ts';
import {
  bytesOf,
  emptyStage,
  hasPartialFiles,
  type PlannerState,
  positionsOf,
  type Round,
  runsOf,
  SKIPPED,
} from '../model/planner-state.ts';
import { lengthOf } from '../model/ranges.ts';
import { countOf } from '../model/task-stats.ts';
import { hasWatermark } from '../operators/window/windows.ts';
import { resultTableOf, skippedTable } from '../shuffle/result-table.ts';
import type { Plan } from './plan.ts';
import { nameOf } from './plan.ts';
import { nextThrough, noteDropped } from './recovery.ts';
import { isIncremental, plannedUpdates, recordChanges, writtenPartitions } from './updates.ts';

const FUSED_INPUT_BYTES = 2 << 20;
const FUSED_STATE_BYTES = 4 << 20;
const FUSED_TICKS = 2;

/** Says how far a job has come, and moves it from one round to the next. */
export class Rounds {
  constructor(
    private readonly job: JobSpec,
    private readonly plan: Plan,
    private readonly state: PlannerState,
  ) {}

  /** Whether all of the stage's input for this round is ready to be read. */
  isFed(stage: number): boolean {
    const { input, needs } = this.plan.stages[stage];
    if (!input) return needs.every((sink) => this.isFilled(sink));
    const { round, stages } = this.state;
    if (round?.closes && hasPartialFiles(stages[stage])) return false;
    return (stages[stage].cursor?.batch ?? 1) > (round?.through ?? 0);
  }

  isDone(stage: number): boolean {
    return lengthOf(this.state.stages[stage].covered) >= this.endOf(stage) && this.isFed(stage);
  }

  isFilled(sink: string): boolean {
    return this.plan.stages.every(({ writes }, stage) => !writes.includes(sink) || this.isDone(stage));
  }

  /** The end of the stage's positions. For a sink they are those of its runs, so merges must end before it is read. */
  endOf(stage: number): number {
    const { sink } = this.plan.stages[stage];
    const { end, covered } = this.state.stages[stage];
    if (!sink || covered.length > 0) return end;
    if (this.isUpdated(stage)) return 1;
    if (sink.kind === 'shuffle' && this.wasLookedUp(sink.step)) return 0;
    // The one task of a `global` step runs even with no records, so that it can say so.
    return Math.max(positionsOf(runsOf(this.state, nameOf(sink))), this.isWhole(stage) ? 1 : 0);
  }

  isWhole(stage: number): boolean {
    const { sink } = this.plan.stages[stage];
    return (sink?.kind === 'gather' && sink.whole) || this.isUpdated(stage);
  }

  private wasLookedUp(step: string): boolean {
    const { joins } = this.job.descriptor.steps[step];
    return joins === true && this.state.stages.some(({ tally }) => countOf(tally, 'lookups', step) > 0);
  }

  private isUpdated(stage: number): boolean {
    return this.state.round?.updates?.includes(stage) ?? false;
  }

  /** Where the stage's positions are expected to end, if that can be told. */
  expectedEnd(stage: number): number | undefined {
    const { input, round } = this.state;
    const { end, cursor } = this.state.stages[stage];
    if (!this.plan.stages[stage].input || this.isFed(stage)) return this.endOf(stage);
    const bytes = round?.bytes ?? input.arriving?.expectedBytes;
    // The cursor does not count the results of other jobs. Each is listed at once, unless it is huge.
    const listedBytes = this.state.throughBytes + bytesOf(input.results?.flat() ?? []) + (cursor?.offset ?? 0);
    return bytes === undefined ? undefined : end + Math.max(0, bytes - listedBytes);
  }

  /** Whether nothing can come after the batches and ticks that have been taken. */
  get isLast(): boolean {
    const { input, round, through } = this.state;
    if (!this.job.stream) return true;
    if (!round?.closes && this.state.stages.some(hasPartialFiles)) return false;
    return input.closed && input.batches === (round?.through ?? through) && this.nextTickAt() === undefined;
  }

  nextTickAt(): number | undefined {
    const times = this.plan.stages.flatMap((_, stage) => {
      const clock = this.clockOf(stage);
      const { end } = this.state.stages[stage];
      return clock && end < clock.ticks ? [this.job.createdAt + end * clock.everyMs] : [];
    });
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  /** Starts a round if there is something for one to take. */
  begin(now: number): void {
    const { state } = this;
    const { input } = state;
    const arriving = input.batches === 0 && (input.arriving?.bytes ?? 0) > 0;
    const wanted = arriving ? 1 : nextThrough(state);
    // Which records are late must not depend on how many batches happen to be waiting.
    const takesOne = this.job.stream && wanted > state.through && hasWatermark(this.job);
    const through = takesOne ? state.through + 1 : wanted;
    const ticksDue = (this.nextTickAt() ?? Number.POSITIVE_INFINITY) <= now;
    const emptyJob = state.rounds === 0 && input.closed && this.nextTickAt() === undefined;
    const endsFiles = input.closed && state.stages.some(hasPartialFiles);
    if (state.pause || (through === state.through && !ticksDue && !emptyJob && !endsFiles)) return;
    const before = this.job.stream ? structuredClone({ stages: state.stages, files: state.files }) : undefined;

    let ticks = 0;
    this.plan.stages.forEach(({ sink }, stage) => {
      if (sink) state.stages[stage] = { ...emptyStage(), rate: state.stages[stage].rate, cutsSmallSink: true };
      const clock = this.clockOf(stage);
      if (!clock) return;
      const due = clock.everyMs === 0 ? clock.ticks : Math.floor((now - this.job.createdAt) / clock.everyMs) + 1;
      const added = Math.max(0, Math.min(due, clock.ticks) - state.stages[stage].end);
      state.stages[stage].end += added;
      ticks = Math.max(ticks, added);
    });
    const takesAll = through >= input.batches;
    state.round = {
      through,
      // Where a round ends short of the input, its bytes are not known, and count with those of a later round.
      bytes: arriving ? undefined : takesAll ? input.bytes : state.throughBytes,
      closes: input.closed && takesAll,
      fused: true,
      before,
      drops: through > state.through && through === state.dropping?.batch,
    };
    if (takesOne) state.round.reach = wanted;
    else this.measure(state.round, input.bytes - state.throughBytes);
    if (arriving || ticks > FUSED_TICKS) state.round.fused = false;
  }

  /** Chooses how a round is to be done, given the size of its input. A round with a `reach` leaves that to its fused task. */
  measure(round: Round, newBytes: number): void {
    const { job, plan, state } = this;
    const stateBytes = bytesOf([...plan.sinks.keys()].flatMap((sink) => runsOf(state, sink)));
    const small = newBytes <= Math.min(FUSED_INPUT_BYTES, job.chunkSize ?? FUSED_INPUT_BYTES);
    // A collection's size is not known until it has been listed.
    const listsCollection = state.rounds === 0 && job.places?.inputs.some(({ kind }) => kind === 'mongodb');
    round.incremental = state.rounds > 0 && !round.closes && isIncremental(newBytes, stateBytes);
    const updates = round.incremental && !state.mayHaveNewCode ? plannedUpdates(job, plan, state) : [];
    const updated = updates.flatMap(({ stages }) => stages);
    const readsState = !round.incremental || plan.stages.some(({ sink }, stage) => sink && !updated.includes(stage));
    round.updates = updates.map(({ stages }) => stages[0]);
    round.fused = !listsCollection && small && (!readsState || stateBytes <= FUSED_STATE_BYTES);
  }

  /** Ends a round whose stages are all done. */
  publish(): void {
    const { state } = this;
    const results = [...this.plan.sinks].flatMap(([name, sink]) =>
      sink.kind === 'result'
        ? [[sink.topic, resultTableOf(runsOf(state, name), state.columns?.[sink.topic])] as const]
        : [],
    );
    state.results = Object.fromEntries(results);
    const skipped = runsOf(state, SKIPPED.sink);
    if (skipped.length > 0 || state.skipped) state.skipped = skippedTable(skipped);
    if (this.job.stream) {
      recordChanges(this.plan, state);
      Object.assign(state, { partitions: writtenPartitions(state), mayHaveNewCode: false });
    }
    publishEventTimes(state);
    if (state.round?.drops) noteDropped(state, state.round.through);
    state.through = state.round?.through ?? state.through;
    state.throughBytes = state.round?.bytes ?? state.input.bytes;
    state.rounds++;
    state.round = undefined;
    // It is set to false, since `undefined` would be lost in the JSON of a fused task's output.
    state.roomy = false;
    this.plan.stages.forEach(({ sink }, stage) => {
      if (sink || this.isLast) state.stages[stage].lanes = {};
      Object.assign(state.stages[stage], { needsLines: undefined, unpacked: undefined });
    });
  }

  /** A source with no set number of ticks stops when the input is closed. */
  private clockOf(stage: number): { everyMs: number; ticks: number } | undefined {
    const { ticksOf } = this.plan.stages[stage];
    if (ticksOf === undefined) return undefined;
    const { every = 0, ticks = 0 } = this.job.params[ticksOf] as { every?: number; ticks?: number };
    if (ticks > 0) return { everyMs: every, ticks };
    return { everyMs: Math.max(every, 1), ticks: this.state.input.closed ? 0 : Number.POSITIVE_INFINITY };
  }
}
