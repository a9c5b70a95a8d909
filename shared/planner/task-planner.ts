import type { JobSpec } from '../model/job.ts';
import { type PlannerState, runsOf, SKIPPED } from '../model/planner-state.ts';
import { gaps, lengthOf, type Range } from '../model/ranges.ts';
import type { PlannedTask, SpecOf, TaskSpec } from '../model/task.ts';
import { BLOCK_BYTES } from '../operators/task-context.ts';
import { windowsOf } from '../operators/window/windows.ts';
import { FAN_IN } from '../shuffle/merger.ts';
import { roomForGuesses } from './guesses.ts';
import { isMergeSpec, type Lane, MergePlanner, type MergeSpec } from './merge-planner.ts';
import { mayWait, type Plan, runsUserCode } from './plan.ts';
import type { Rounds } from './rounds.ts';
import { leadOf } from './sink-blocks.ts';
import { largestRange, type RangeRequest, type TaskRange, taskRanges } from './task-ranges.ts';
import type { Weights } from './weights.ts';

/** How much one task merges. With a small `--chunk-size`, it need not take more than `leastChunks` chunks. */
const MERGE_TASK_BYTES = { most: 8 * FAN_IN * BLOCK_BYTES, leastChunks: 1024 };

/** Decides which tasks a round needs next, given those that are live. It changes no state. */
export class TaskPlanner {
  constructor(
    private readonly job: JobSpec,
    private readonly plan: Plan,
    private readonly state: PlannerState,
    private readonly rounds: Rounds,
    private readonly live: readonly TaskSpec[],
    private readonly weights: Weights,
  ) {}

  *tasks(): Generator<PlannedTask> {
    const { round } = this.state;
    if (!round) return;
    if (round.fused) {
      const { step } = this.plan.stages[0];
      if (this.live.length === 0) yield this.task({ kind: 'fused' }, `fused/${this.state.rounds}`, `run ${step}`, 1);
      return;
    }
    for (let stage = 0; stage < this.plan.stages.length; stage++) yield* this.prepare(stage);
    const merging = new Set(this.live.filter(isMergeSpec).map(({ sink }) => sink));
    for (const spec of this.merges()) {
      merging.add(spec.sink);
      yield this.mergeTask(spec);
    }
    for (const [stage, { needs }] of this.plan.stages.entries()) {
      if (needs.some((sink) => !this.rounds.isFilled(sink) || merging.has(sink))) continue;
      yield* this.ranges(stage);
    }
  }

  private liveOf<Kind extends 'prepare' | 'range'>(kind: Kind, stage: number): SpecOf<Kind>[] {
    return this.live.filter((spec): spec is SpecOf<Kind> => spec.kind === kind && spec.stage === stage);
  }

  private awaitsUpload(stage: number): boolean {
    return this.state.stages[stage].awaitsUpload === true && this.state.input.batches === 0;
  }

  private *prepare(stage: number): Generator<PlannedTask> {
    const { input, step } = this.plan.stages[stage];
    if (!input || this.awaitsUpload(stage) || this.rounds.isFed(stage) || this.liveOf('prepare', stage).length > 0)
      return;
    const { cursor, starvedAt } = this.state.stages[stage];
    const { arriving, bytes, batches } = this.state.input;
    const inputBytes = bytes + (arriving?.bytes ?? 0);
    if (batches === 0 && starvedAt !== undefined && starvedAt >= inputBytes) return;
    const id = `prepare/${stage}/${cursor?.batch ?? 1}/${cursor?.offset ?? 0}`;
    yield this.task({ kind: 'prepare', stage, inputBytes }, id, `prepare ${step}`, 1);
  }

  /** Once a stage may be reading a sink, the sink's runs stay as they are. */
  private *merges(): Generator<MergeSpec> {
    const { round } = this.state;
    for (const [stage, { writes, sink: read }] of this.plan.stages.entries()) {
      for (const sink of [...writes, SKIPPED.sink].filter((each) => this.mayMerge(each))) {
        const lane: Lane = {
          stage,
          sink,
          sorted: this.plan.sinks.get(sink)?.sorted === true,
          filled: this.rounds.isFilled(sink),
          runsToCome: this.runsToCome(stage, sink),
          outlivesRound: !this.rounds.isLast && !read,
          boundary: round?.incremental && !read ? round.before?.stages[stage].end : undefined,
          expiry: this.expiryOf(stage, sink),
          taskSize: (positions, leastBlocks) => this.mergeTaskSize(positions, leastBlocks * BLOCK_BYTES),
        };
        const live = this.live.filter(isMergeSpec).filter((spec) => spec.stage === stage && spec.sink === sink);
        yield* new MergePlanner(this.state, lane, live).specs();
      }
    }
  }

  /** Each task writes a run, or several if its tables fill. The runs so far tell the latter, unless they have been merged. */
  private runsToCome(stage: number, sink: string): number {
    if (!this.rounds.isFed(stage)) return Number.POSITIVE_INFINITY;
    const state = this.state.stages[stage];
    const covered = lengthOf(state.covered);
    const left = this.rounds.endOf(stage) - covered;
    return Math.max(left / largestRange(state), (runsOf(this.state, sink).length * left) / Math.max(1, covered));
  }

  private expiryOf(stage: number, name: string): Lane['expiry'] {
    const sink = this.plan.sinks.get(name);
    const { round, eventTimes } = this.state;
    const windows = sink?.kind === 'shuffle' && windowsOf(this.job, sink.step);
    if (!windows || !round?.before) return undefined;
    const horizon = windows.horizon(eventTimes?.[sink.step]?.reached);
    return { to: round.before.stages[stage].end, horizon, retention: windows.retention };
  }

  private mergeTaskSize(positions: number, least: number): number {
    const { most, leastChunks } = MERGE_TASK_BYTES;
    const smallest = Math.min(least, (this.job.chunkSize ?? least) * leastChunks);
    return Math.min(Math.max(Math.ceil(positions / Math.max(1, this.weights.mergeSlots)), smallest), most);
  }

  private mergeTask(spec: MergeSpec): PlannedTask {
    const label = `merge ${this.plan.stages[spec.stage].step}`;
    if (spec.kind === 'concatenate') return this.task(spec, `concatenate/${spec.first}`, label, 1);
    const task = this.task(spec, `merge/${spec.first}/${spec.from}`, label, spec.to - spec.from);
    // A merge is shared out when it is planned. It yields to other jobs, and not to idle workers.
    return { ...task, divisible: this.plan.sinks.get(spec.sink)?.sorted === true, isShareable: false };
  }

  private mayMerge(sink: string): boolean {
    const isUnread = (stage: number): boolean =>
      this.state.stages[stage].covered.length === 0 && this.liveOf('range', stage).length === 0;
    return this.plan.stages.every(({ needs }, stage) => !needs.includes(sink) || isUnread(stage));
  }

  private *ranges(stage: number): Generator<PlannedTask> {
    if (this.awaitsUpload(stage)) return;
    const { label, sink, parallelism, step } = this.plan.stages[stage];
    const live = this.liveOf('range', stage);
    let room = parallelism - live.length;
    const hasRoomAt = roomForGuesses(this.state.stages[stage], live.length);
    for (const { isShareable, ...range } of this.openRanges(stage, live)) {
      if (room-- <= 0 || !hasRoomAt(range.from)) return;
      const id = `${range.counts ? 'count' : 'range'}/${sink ? this.state.rounds : 0}/${stage}/${range.from}`;
      const task = this.task({ kind: 'range', stage, ...range }, id, label, range.to - range.from);
      if (range.counts) yield { ...task, label: `prepare ${step}`, stage: `count/${stage}`, divisible: false };
      else yield { ...task, isShareable: parallelism > 1 && isShareable, readers: this.weights.readers };
    }
  }

  /** The ranges that no task has. If the stage needs line numbers, a range is counted before it is mapped. */
  private *openRanges(stage: number, live: SpecOf<'range'>[]): Generator<TaskRange & { counts?: boolean }> {
    const { sink, parallelism } = this.plan.stages[stage];
    const state = this.state.stages[stage];
    const { covered, guesses = [], counted = [], needsLines } = state;
    const end = this.rounds.endOf(stage);
    if (this.rounds.isWhole(stage)) return yield* gaps([...covered, ...live], end);

    const request: RangeRequest = {
      stage: state,
      readsSink: sink !== undefined,
      lead: sink && leadOf(this.job.descriptor, this.plan.stages[stage], this.state, this.weights.readers),
      end,
      expectedEnd: this.rounds.expectedEnd(stage),
      arriving: this.state.input.arriving !== undefined,
      runsUserCode: runsUserCode(this.job.descriptor, this.plan.stages[stage]),
      mayWait: mayWait(this.job.descriptor, this.plan.stages[stage]),
      running: live.length,
      slots: Math.min(parallelism, this.weights.slotsFor(stage)),
      cores: this.weights.cores,
      chunkSize: this.job.chunkSize,
    };
    const taken = (counts: boolean): Range[] => [
      ...covered,
      ...live.filter((spec) => Boolean(spec.counts) === counts),
      ...guesses.filter(({ output }) => !output === counts),
    ];
    if (!needsLines) return yield* taskRanges(request, taken(false));
    yield* taskRanges(request, taken(false), counted);
    for (const range of taskRanges(request, [...taken(true), ...counted])) yield { ...range, counts: true };
  }

  private task(spec: TaskSpec, id: string, label: string, size: number): PlannedTask {
    const stage = 'stage' in spec ? spec.stage : 0;
    // A task may hold all of a small sink, however short its range is.
    const readsSink = spec.kind === 'range' && this.plan.stages[stage].sink !== undefined;
    return {
      id,
      label,
      stage: `${spec.kind}/${stage}`,
      size,
      roles: this.weights.rolesOf(spec),
      weight: this.weights.weightOf(spec, readsSink ? this.rounds.endOf(stage) : size),
      divisible: spec.kind === 'range' && !this.rounds.isWhole(stage),
      step: this.plan.stages[stage].step,
      spec,
    };
  }
}
