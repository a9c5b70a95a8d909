import assert from 'node:assert';
import { isDeepStrictEqual } from 'node:util';
import { pastLimit } from '../connectors/upload/task.ts';
import { addTables, noTables, totalFailure } from '../formats/table-parts.ts';
import { columnFailure, withLines } from '../model/column-findings.ts';
import type { Failure } from '../model/failure.ts';
import { addUnpacked } from '../model/input-cursor.ts';
import type { JobSpec } from '../model/job.ts';
import {
  addFiles,
  bytesOf,
  type FileTally,
  followStartOf,
  type InputState,
  type PlannerState,
  runsOf,
  SKIPPED,
} from '../model/planner-state.ts';
import { covers, joined, overlap } from '../model/ranges.ts';
import type { PlannedTask, PrepareOutput, RangeOutput, SpecOf, TaskOutput, TaskSpec } from '../model/task.ts';
import { countOf, mergeStats, tooManyBad } from '../model/task-stats.ts';
import type { ClusterView, Work } from '../model/work.ts';
import { commitMerge } from './commit-merge.ts';
import { checkGuesses } from './guesses.ts';
import { isMergeSpec } from './merge-planner.ts';
import { OutputPlanner } from './outputs.ts';
import { emptyState, type Plan, planOf } from './plan.ts';
import { rollBack, takeResumption } from './recovery.ts';
import { Rounds } from './rounds.ts';
import { TaskPlanner } from './task-planner.ts';
import { noteSpeed } from './task-ranges.ts';
import { Weights } from './weights.ts';

/** Waiting tasks are counted for each write of the ledger, and a huge job has hundreds of thousands. */
const MOST_COUNTED = 5000;

/**
 * Decides which tasks one job needs, and adds their outputs to its state. It does no I/O, so the leader, a fused task and
 * the test kit all use it.
 */
export class JobPlanner implements Work<PlannedTask, TaskOutput> {
  readonly plan: Plan;
  readonly state: PlannerState;
  readonly rounds: Rounds;
  private readonly outputs: OutputPlanner;
  private readonly live = new Map<string, TaskSpec>();
  /** The time in the latest call of `ready`. */
  private now = 0;

  /** `cores` is given when all the workers share one machine, as in the sandbox. */
  constructor(
    private readonly job: JobSpec,
    state?: PlannerState,
    private readonly cores?: number,
  ) {
    this.plan = planOf(job);
    this.state = state ?? emptyState(this.plan);
    takeResumption(job, this.state);
    this.rounds = new Rounds(job, this.plan, this.state);
    this.outputs = new OutputPlanner(job, this.state);
  }

  get done(): boolean {
    return this.isComputed && this.outputs.done;
  }

  /** Whether the final results have been published. */
  private get isComputed(): boolean {
    const { round, rounds } = this.state;
    return round === undefined && rounds > 0 && this.rounds.isLast;
  }

  get failure(): Failure | undefined {
    const stats = this.state.stages.map((stage) => stage.tally);
    const skipped = stats.reduce((sum, each) => sum + countOf(each, 'skipped'), 0);
    if (skipped <= this.job.skipBad) {
      const findings = stats.flatMap((each) => each.findings ?? []);
      const total = this.state.stages.map(({ tables }) => tables && totalFailure(tables)).find(Boolean);
      return this.expansionFailure ?? total ?? columnFailure(findings, () => this.rounds.isLast && this.isRoundDone);
    }
    const { skipped: shown } = mergeStats(stats);
    const { reason, position: _, ...place } = shown[Math.min(this.job.skipBad, shown.length - 1)];
    return tooManyBad(reason, place, this.job.skipBad);
  }

  feed(input: InputState): void {
    const { state } = this;
    state.input = input;
    if (state.round?.through === input.batches) state.round.bytes ??= input.bytes;
    if (!state.round) this.advance();
  }

  ready(cluster: ClusterView): Iterable<PlannedTask> {
    this.now = cluster.now;
    this.beginNext();
    const weights = new Weights(this.plan, this.state, cluster, this.cores);
    if (this.outputs.isWriting) return [...this.outputs.tasks(weights)].filter(({ id }) => !this.live.has(id));
    return new TaskPlanner(this.job, this.plan, this.state, this.rounds, [...this.live.values()], weights).tasks();
  }

  waiting(cluster: ClusterView): { count: number; weight: number } {
    const total = { count: 0, weight: 0 };
    for (const { weight } of this.ready(cluster)) {
      total.weight += weight;
      if (++total.count === MOST_COUNTED) break;
    }
    return total;
  }

  overheadMs({ spec }: PlannedTask): number {
    const { startMs = 0, flushMs = 0 } = spec.kind === 'range' ? this.state.stages[spec.stage] : {};
    return startMs + flushMs;
  }

  wakeAt(): number | undefined {
    return this.state.round || this.state.pause || this.outputs.isWriting ? undefined : this.rounds.nextTickAt();
  }

  start(task: PlannedTask): void {
    this.live.set(task.id, task.spec);
  }

  abandon(task: PlannedTask, failure?: Failure): void {
    const { id, spec } = task;
    this.live.delete(id);
    if (!failure?.retryWhen || !('stage' in spec)) {
      if (failure?.kind === 'memory' || failure?.kind === 'crowded') this.state.roomy = true;
      return;
    }
    const stage = this.state.stages[spec.stage];
    if (failure.retryWhen === 'uploaded') stage.awaitsUpload = true;
    else stage.needsLines = true;
    // The task that maps this range will find its own way there, and meet the fault if there is one.
    if (failure.retryWhen === 'counted' && spec.kind === 'range' && spec.counts) {
      stage.counted = [...(stage.counted ?? []), { from: spec.from, to: spec.to }];
    }
  }

  commit({ id, spec }: PlannedTask, output: TaskOutput): void {
    assert(this.live.delete(id), `Task ${id} is not live.`);
    this.state.columns ??= output.columns;
    if (spec.kind === 'prepare' && output.kind === 'prepare') this.commitPrepare(spec, output);
    else if (spec.kind === 'range' && output.kind === 'range') this.commitRange(spec, output);
    else if (spec.kind === 'output' && output.kind === 'output') this.outputs.commit(spec, output);
    else if (isMergeSpec(spec) && output.kind === 'merge') commitMerge(this.state.stages[spec.stage], spec, output);
    else {
      assert(output.kind === 'fused', `Task ${id} gave the output of a ${output.kind} task.`);
      // More input may have come while it ran.
      Object.assign(this.state, { round: undefined }, output.state, { input: this.state.input });
    }
    this.advance();
  }

  recover(failure: Failure): boolean {
    // No batch is to blame for a column that the whole input lacks.
    const findings = this.state.stages.flatMap(({ tally }) => tally.findings ?? []);
    const lacksColumn =
      !columnFailure(findings, () => false) && columnFailure(findings, () => true)?.message === failure.message;
    if (
      lacksColumn ||
      !(this.outputs.isWriting ? this.outputs.recover(failure) : rollBack(this.job, this.state, failure))
    )
      return false;
    this.live.clear();
    return true;
  }

  private get isRoundDone(): boolean {
    return this.state.round !== undefined && this.plan.stages.every((_, stage) => this.rounds.isDone(stage));
  }

  private commitPrepare({ stage, inputBytes }: SpecOf<'prepare'>, output: PrepareOutput): void {
    const state = this.state.stages[stage];
    // Stages that list a followed collection side by side take different snapshots. All but the first list it again.
    const starts = Object.entries(output.cursor.followFrom ?? {});
    if (starts.some(([place, start]) => !isDeepStrictEqual(start, followStartOf(this.state, Number(place)) ?? start)))
      return;
    state.cursor = output.cursor;
    state.starvedAt = output.starved ? inputBytes : undefined;
    const skipped = output.skipped.map((file) => ({ ...file, position: state.end }));
    this.countFiles(stage, { ...output, skipped });
    if (!output.span) return;
    const { size, sequential, ...list } = output.span;
    const from = state.end;
    if (this.state.round?.drops) {
      state.end += size;
      state.covered = joined([...state.covered, { from, to: state.end }]);
      return;
    }
    const placed = sequential?.map((range) => ({ from: from + range.from, to: from + range.to }));
    state.spans.push({ ...list, from, to: from + size, chunks: output.chunks, sequential: placed });
    state.end += size;
  }

  /** Each consumer of an input reads it for itself, but its files count once. */
  private countFiles(stage: number, files: FileTally): void {
    const { stages } = this.plan;
    if (stages.findIndex(({ input }) => input?.topic === stages[stage].input?.topic) === stage)
      addFiles(this.state.files, files);
  }

  /** Each task holds to the limits on unpacking, but those that run side by side can pass them together. */
  private get expansionFailure(): Failure | undefined {
    const { limits } = this.job;
    for (const { file, ...sums } of this.state.stages.flatMap(({ unpacked = [] }) => unpacked)) {
      const limit = (['expandedBytes', 'archiveEntries'] as const).find((each) => sums[each] > limits[each]);
      if (limit) return { kind: 'input', message: pastLimit(file, limit, limits), place: { file } };
    }
    return undefined;
  }

  private commitRange({ stage, from, counts }: SpecOf<'range'>, output: RangeOutput): void {
    const state = this.state.stages[stage];
    const { round } = this.state;
    if (round && output.needsFullRound) {
      round.updates = round.updates?.filter((updated) => updated !== stage);
      return;
    }
    const { to, guess, mark } = output;
    if (!counts) noteSpeed(state, from, output);
    if (guess !== undefined) {
      state.guesses = [
        ...(state.guesses ?? []),
        { from, to, record: guess, mark, output: counts ? undefined : output },
      ];
    } else {
      if (mark) state.marks = [...(state.marks ?? []), mark];
      if (counts) state.counted = [...(state.counted ?? []), { from, to }];
      else this.accept(stage, from, output);
    }
    if (this.plan.stages[stage].input)
      checkGuesses(state, (right, lineOf) => right.output && this.accept(stage, right.from, right.output, lineOf));
  }

  /** Makes a range task's output part of the job's. `lineOf` is for a task that counted its lines from a guess. */
  private accept(stage: number, from: number, output: RangeOutput, lineOf = (line: number): number => line): void {
    const { to, runs, tally, files, unpacked, tables, extraBytes } = output;
    const state = this.state.stages[stage];
    assert(
      !state.covered.some((range) => overlap(range, { from, to })),
      `Positions ${from} to ${to} are covered twice.`,
    );
    state.end = this.rounds.endOf(stage);
    state.covered = joined([...state.covered, { from, to }]);
    state.spans = state.spans.filter((list) => !covers(state.covered, list));
    state.tally = mergeStats([
      state.tally,
      { ...tally, findings: tally.findings?.map((each) => withLines(each, lineOf)) },
    ]);
    if (tables) {
      state.tables ??= noTables();
      addTables(state.tables, tables, lineOf);
    }
    if (extraBytes) state.extraBytes = (state.extraBytes ?? 0) + extraBytes;
    if (files) this.countFiles(stage, files);
    if (unpacked?.length) state.unpacked = addUnpacked(state.unpacked ?? [], unpacked);
    for (const [sink, sinkRuns] of Object.entries(runs)) {
      if (sink === SKIPPED.sink && bytesOf(runsOf(this.state, sink)) >= SKIPPED.mostBytes) continue;
      const segments = state.lanes[sink] ?? [];
      segments.splice(
        segments.findLastIndex((segment) => segment.from < from) + 1,
        0,
        ...sinkRuns.map((run) => ({ from, to, run })),
      );
      state.lanes[sink] = segments;
    }
  }

  /** Between rounds, starts to write the results to their places, or else starts the next round. */
  private beginNext(): void {
    if (this.state.round) return;
    this.outputs.beginIfDue(this.isComputed);
    if (!this.isComputed && !this.outputs.isWriting) this.rounds.begin(this.now);
  }

  /** Publishes a round that is complete, and begins the next. */
  private advance(): void {
    for (;;) {
      this.beginNext();
      // A fused round waits for its task even with no input, to learn the headings.
      if (!this.state.round || this.state.round.fused || this.live.size > 0 || this.failure) return;
      if (!this.isRoundDone) return;
      this.rounds.publish();
    }
  }
}
