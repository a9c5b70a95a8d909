import type { Outlook, Role } from '../../scheduling/work.ts';
import { cheapestMerge, FAN_IN, type Lane, smallMerge } from './merges.ts';
import type { Plan } from './plan.ts';
import { gaps, lengthOf, type Range } from './ranges.ts';
import type { JobSpec, Rounds } from './rounds.ts';
import { bytesOf, type FlowState, runsOf, type Segment } from './state.ts';
import type { FlowTask, SpecOf, TaskSpec } from './task.ts';

export const HEAVY_WEIGHT = 96 << 20;
export const LIGHT_WEIGHT = 24 << 20;
/** A range task hands in after about this long, which bounds what a crash loses and keeps progress moving. */
export const TASK_MS = 3000;

const LIGHT_BYTES = 1 << 20;
/** Before a stage's speed is known. */
const FIRST_TASK_BYTES = 512 << 20;
/** How far past what has arrived a task reaches when the input's length is unknown. */
const GROWTH_BYTES = 256 << 20;
/**
 * A scanner gets through this much text in the time that it takes to flush its tables, which each task must do. So
 * until the stage proves slower than that, its tasks are as many as the square root of the flushes that it is worth.
 */
const FLUSH_BYTES = 96 << 20;
/** A task that follows an upload starts before those after it can, so it takes this much more than its share. */
const HEAD_START = 1.15;
/** A task that reads a sink fetches a block of every run before it starts, so it is not worth less than this. */
const SMALLEST_SHARE = { bytes: 4 << 20, ms: 200 };

const MAPPERS: readonly Role[] = ['mapper'];
/** Mappers have nothing else to do once a job is mapped, and sharing a large reduce with them shortens it. */
const ANY_WORKER: readonly Role[] = ['reducer', 'mapper'];

/** Decides which tasks a round needs next, given those that are live. Changes nothing. */
export class Cutter {
  constructor(
    private readonly job: JobSpec,
    private readonly plan: Plan,
    private readonly state: FlowState,
    private readonly rounds: Rounds,
    private readonly live: readonly TaskSpec[],
    private readonly outlook: Outlook,
  ) {}

  *tasks(): Generator<FlowTask> {
    const { round } = this.state;
    if (!round) return;
    if (round.fused) {
      const { step } = this.plan.stages[0];
      if (this.live.length === 0) yield this.task({ kind: 'fused' }, `fused/${this.state.rounds}`, `run ${step}`, 1);
      return;
    }
    for (let stage = 0; stage < this.plan.stages.length; stage++) yield* this.prepare(stage);
    const merges = this.merges();
    yield* merges;
    const merging = [...merges.map((task) => task.spec), ...this.live].flatMap((spec) =>
      spec.kind === 'merge' ? [spec.sink] : [],
    );
    for (const [stage, { source, needs }] of this.plan.stages.entries()) {
      if (source.kind === 'sink' && (!this.rounds.isFed(stage) || needs.some((sink) => merging.includes(sink))))
        continue;
      yield* this.ranges(stage);
    }
  }

  private liveOf<Kind extends 'prepare' | 'range' | 'merge'>(kind: Kind, stage: number): SpecOf<Kind>[] {
    return this.live.filter((spec): spec is SpecOf<Kind> => spec.kind === kind && spec.stage === stage);
  }

  private *prepare(stage: number): Generator<FlowTask> {
    const { source, step } = this.plan.stages[stage];
    if (source.kind !== 'input' || this.rounds.isFed(stage) || this.liveOf('prepare', stage).length > 0) return;
    const { cursor, starvedAt } = this.state.stages[stage];
    const { arriving, bytes, batches } = this.state.input;
    const inputBytes = bytes + (arriving?.bytes ?? 0);
    if (batches === 0 && starvedAt !== undefined && starvedAt >= inputBytes) return;
    const id = `prepare/${stage}/${cursor?.batch ?? 1}/${cursor?.offset ?? 0}`;
    yield this.task({ kind: 'prepare', stage, inputBytes }, id, `prepare ${step}`, 1);
  }

  /** At most one for each lane. Once a stage may be reading a sink, the sink's runs stay as they are. */
  private merges(): FlowTask[] {
    return this.plan.stages.flatMap(({ writes, step }, stage) =>
      writes.flatMap((sink) => {
        const window = this.mayMerge(sink) ? this.mergeWindow(stage, sink) : undefined;
        if (!window) return [];
        const runs = window.map(({ run }) => run);
        const spec: TaskSpec = { kind: 'merge', stage, sink, runs: runs.map((run) => run.name) };
        return [this.task(spec, `merge/${runs[0].name}`, `merge ${step}`, bytesOf(runs))];
      }),
    );
  }

  private mayMerge(sink: string): boolean {
    const isUnread = (stage: number): boolean =>
      this.state.stages[stage].covered.length === 0 && this.liveOf('range', stage).length === 0;
    return this.plan.stages.every(({ needs }, stage) => !needs.includes(sink) || isUnread(stage));
  }

  private mergeWindow(stage: number, sink: string): Segment[] | undefined {
    const { lanes, covered } = this.state.stages[stage];
    const busy = new Set(this.liveOf('merge', stage).flatMap((spec) => spec.runs));
    const lane: Lane = { segments: lanes[sink] ?? [], covered, busy };
    const sorted = this.plan.sinks.get(sink)?.sorted;
    const filled = this.rounds.isFilled(sink);
    const lasts = !this.rounds.isLast && this.plan.stages[stage].source.kind !== 'sink';
    const small = lasts || (sorted && !filled) ? smallMerge(lane) : undefined;
    const excess = runsOf(this.state, sink).length - FAN_IN - busy.size;
    if (small || excess <= 0 || !(sorted || lasts)) return small;
    const width = filled && !lasts ? Math.min(FAN_IN, excess + 1, lane.segments.length) : FAN_IN / 2;
    return cheapestMerge(lane, width);
  }

  /** Shares what is left of a stage evenly among the workers that have none of it. */
  private *ranges(stage: number): Generator<FlowTask> {
    const { label, source, parallelism } = this.plan.stages[stage];
    const live = this.liveOf('range', stage);
    const end = this.rounds.endOf(stage);
    const expected = this.rounds.expectedEnd(stage) ?? end + GROWTH_BYTES;
    const open = gaps([...this.state.stages[stage].covered, ...live], expected);
    const slots = Math.min(parallelism, this.slots(this.rolesOf(stage)));
    const sharers = Math.max(1, Math.min(slots, this.mostSharers(stage)) - live.length);
    const size = this.rounds.isWhole(stage) ? end : this.taskSize(stage, lengthOf(open), sharers);
    let room = parallelism - live.length;
    for (const gap of open) {
      // Equal parts leave no sliver, which would be light enough to start out of turn and make way for the next sliver.
      const parts = Math.ceil(lengthOf([gap]) / size);
      const part = Math.ceil((lengthOf([gap]) / parts) * (parts > 1 && gap.from + size > end ? HEAD_START : 1));
      for (let from = gap.from; from < Math.min(gap.to, end) && room > 0; from += part, room--) {
        const range: Range = { from, to: Math.min(from + part, gap.to) };
        const id = `range/${source.kind === 'sink' ? this.state.rounds : 0}/${stage}/${from}`;
        yield this.task({ kind: 'range', stage, ...range }, id, label, range.to - from);
      }
    }
  }

  private mostSharers(stage: number): number {
    const expected = this.rounds.expectedEnd(stage);
    if (expected === undefined) return 1;
    const { spans, rate } = this.state.stages[stage];
    const scansText =
      this.job.chunkSize === undefined && spans.some((span) => lengthOf([span]) > span.chunks * LIGHT_BYTES);
    return scansText && rate === undefined
      ? Math.max(2, Math.floor(Math.sqrt(expected / FLUSH_BYTES)))
      : Number.POSITIVE_INFINITY;
  }

  private taskSize(stage: number, left: number, sharers: number): number {
    const { source } = this.plan.stages[stage];
    const { rate, flushMs, spans } = this.state.stages[stage];
    let smallest = 1;
    if (source.kind === 'sink') {
      const limits = [
        SMALLEST_SHARE.bytes,
        rate && rate * SMALLEST_SHARE.ms,
        this.job.chunkSize && this.job.chunkSize * 64,
      ];
      smallest = Math.min(...limits.filter((limit) => limit !== undefined));
    } else if (spans.length > 0) smallest = lengthOf(spans) / spans.reduce((sum, span) => sum + span.chunks, 0);
    // A task should work at least as long as it then takes to flush.
    smallest = Math.max(smallest, (rate ?? 0) * Math.min(flushMs ?? 0, TASK_MS / 4));
    const largest = rate === undefined ? FIRST_TASK_BYTES : rate * TASK_MS * 0.8;
    // Whole waves of equal tasks end together.
    const share = left / sharers / Math.ceil(left / sharers / largest);
    return Math.ceil(Math.max(smallest, share || 1));
  }

  private rolesOf(stage: number): readonly Role[] {
    return this.plan.stages[stage].source.kind === 'sink' ? ANY_WORKER : MAPPERS;
  }

  private capacities(roles: readonly Role[]): number[] {
    return roles.flatMap((role) => this.outlook.capacities[role]);
  }

  private slots(roles: readonly Role[]): number {
    return this.capacities(roles).reduce((sum, capacity) => sum + Math.max(1, Math.floor(capacity / HEAVY_WEIGHT)), 0);
  }

  private task(spec: TaskSpec, id: string, label: string, size: number): FlowTask {
    const stage = spec.kind === 'fused' ? 0 : spec.stage;
    const roles = spec.kind === 'merge' ? ANY_WORKER : spec.kind === 'range' ? this.rolesOf(stage) : MAPPERS;
    // Light tasks share a worker, so only brief ones may be light, or a slow job would leave no room for a small one.
    const { source } = this.plan.stages[stage];
    const slow = spec.kind === 'range' && (source.kind === 'ticks' || this.state.stages[stage].rate !== undefined);
    const wanted = size > LIGHT_BYTES || slow ? HEAVY_WEIGHT : LIGHT_WEIGHT;
    // A task shrinks to fit small workers, but not below what any task needs.
    const largest = this.capacities(roles).reduce((most, capacity) => Math.max(most, capacity), 0) || wanted;
    const weight = Math.max(LIGHT_WEIGHT, this.state.roomy ? largest : Math.min(wanted, largest));
    const divisible = spec.kind === 'range' && !this.rounds.isWhole(stage);
    return {
      id,
      label,
      stage: `${spec.kind}/${stage}`,
      size,
      roles,
      weight,
      divisible,
      step: this.plan.stages[stage].step,
      spec,
    };
  }
}
