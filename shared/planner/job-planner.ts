import assert from 'node:assert';
import { columnFailure } from '../model/column-findings.ts';
import type { Failure } from '../model/failure.ts';
import type { JobSpec } from '../model/job.ts';
import type { InputState, PlannerState, Segment } from '../model/planner-state.ts';
import { covers, joined, overlap } from '../model/ranges.ts';
import type { PlannedTask, PrepareOutput, RangeOutput, SpecOf, TaskOutput, TaskSpec } from '../model/task.ts';
import { countOf, MAX_SHOWN, mergeStats, tooManyBad } from '../model/task-stats.ts';
import type { ClusterView, Work } from '../model/work.ts';
import { emptyState, type Plan, planOf } from './plan.ts';
import { Rounds } from './rounds.ts';
import { TaskPlanner } from './task-planner.ts';
import { Weights } from './weights.ts';

/**
 * Decides which tasks one job needs, and adds their outputs to its state. It does no I/O, so the leader, a fused task and
 * the test kit all use it.
 */
export class JobPlanner implements Work<PlannedTask, TaskOutput> {
  readonly plan: Plan;
  readonly state: PlannerState;
  private readonly rounds: Rounds;
  private readonly live = new Map<string, TaskSpec>();
  /** The time in the latest call of `ready`. */
  private now = 0;

  /** `cores` is given when all the workers share one machine, as in the sandbox. */
  constructor(
    private readonly job: JobSpec,
    state?: PlannerState,
    private readonly cores?: number,
  ) {
    this.plan = planOf(job.descriptor);
    this.state = state ?? emptyState(this.plan);
    this.rounds = new Rounds(job, this.plan, this.state);
  }

  get done(): boolean {
    const { round, rounds } = this.state;
    return round === undefined && rounds > 0 && this.rounds.isLast;
  }

  get failure(): Failure | undefined {
    const stats = this.state.stages.map((stage) => stage.tally);
    const skipped = stats.reduce((sum, each) => sum + countOf(each, 'skipped'), 0);
    if (skipped <= this.job.skipBad) {
      const findings = stats.flatMap((each) => each.findings ?? []);
      return columnFailure(findings, () => this.rounds.isLast && this.isRoundDone);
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
    if (!this.state.round && !this.done) this.rounds.begin(this.now);
    const weights = new Weights(this.plan, this.state, cluster, this.cores);
    return new TaskPlanner(this.job, this.plan, this.state, this.rounds, [...this.live.values()], weights).tasks();
  }

  waiting(cluster: ClusterView): { count: number; weight: number } {
    const tasks = [...this.ready(cluster)];
    return { count: tasks.length, weight: tasks.reduce((sum, task) => sum + task.weight, 0) };
  }

  wakeAt(): number | undefined {
    return this.state.round ? undefined : this.rounds.nextTickAt();
  }

  start(task: PlannedTask): void {
    this.live.set(task.id, task.spec);
  }

  abandon(task: PlannedTask, failure?: Failure): void {
    this.live.delete(task.id);
    if (failure?.kind === 'memory' || failure?.kind === 'crowded') this.state.roomy = true;
  }

  commit({ id, spec }: PlannedTask, output: TaskOutput): void {
    assert(this.live.delete(id), `Task ${id} is not live.`);
    this.state.columns ??= output.columns;
    if (spec.kind === 'prepare' && output.kind === 'prepare') this.commitPrepare(spec, output);
    else if (spec.kind === 'range' && output.kind === 'range') this.commitRange(spec, output);
    else if (spec.kind === 'merge' && output.kind === 'merge') {
      const segments = this.state.stages[spec.stage].lanes[spec.sink];
      const first = segments.findIndex(({ run }) => run.name === spec.runs[0]);
      const merged: Segment = {
        from: segments[first].from,
        to: segments[first + spec.runs.length - 1].to,
        run: output.run,
      };
      segments.splice(first, spec.runs.length, merged);
    } else {
      assert(output.kind === 'fused', `Task ${id} gave the output of a ${output.kind} task.`);
      // More input may have come while it ran.
      Object.assign(this.state, { round: undefined }, output.state, { input: this.state.input });
    }
    this.advance();
  }

  private get isRoundDone(): boolean {
    return this.state.round !== undefined && this.plan.stages.every((_, stage) => this.rounds.isDone(stage));
  }

  private commitPrepare({ stage, inputBytes }: SpecOf<'prepare'>, output: PrepareOutput): void {
    const state = this.state.stages[stage];
    state.cursor = output.cursor;
    state.starvedAt = output.starved ? inputBytes : undefined;
    if (output.span) {
      state.spans.push({
        from: state.end,
        to: state.end + output.span.size,
        index: output.span.index,
        chunks: output.chunks,
      });
      state.end += output.span.size;
    }
    // Each consumer of an input prepares it for itself, but its files count once.
    const { stages } = this.plan;
    if (stages.findIndex(({ input }) => input?.topic === stages[stage].input?.topic) !== stage) return;
    const { files } = this.state;
    files.files += output.files;
    files.skippedCount += output.skippedCount;
    files.skipped = [...files.skipped, ...output.skipped].slice(0, MAX_SHOWN);
  }

  private commitRange({ stage, from }: SpecOf<'range'>, { to, runs, tally, busyMs, flushMs }: RangeOutput): void {
    const state = this.state.stages[stage];
    assert(
      !state.covered.some((range) => overlap(range, { from, to })),
      `Positions ${from} to ${to} are covered twice.`,
    );
    state.end = this.rounds.endOf(stage);
    state.covered = joined([...state.covered, { from, to }]);
    state.spans = state.spans.filter((list) => !covers(state.covered, list));
    state.tally = mergeStats([state.tally, tally]);
    // A short task's time is mostly overhead, and says little about the stage's speed.
    if (busyMs >= 200) Object.assign(state, { rate: (to - from) / busyMs, flushMs });
    for (const [sink, sinkRuns] of Object.entries(runs)) {
      const segments = state.lanes[sink] ?? [];
      segments.splice(
        segments.findLastIndex((segment) => segment.from < from) + 1,
        0,
        ...sinkRuns.map((run) => ({ from, to, run })),
      );
      state.lanes[sink] = segments;
    }
  }

  /** Publishes a round that is complete, and begins the next. */
  private advance(): void {
    for (;;) {
      if (!this.state.round && !this.done) this.rounds.begin(this.now);
      // A fused round waits for its task even with no input, to learn the headings.
      if (!this.state.round || this.state.round.fused || this.live.size > 0 || this.failure) return;
      if (!this.isRoundDone) return;
      this.rounds.publish();
    }
  }
}
