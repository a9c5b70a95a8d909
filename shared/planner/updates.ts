// A stream's round need not work its results out anew. Where a keyed step feeds a result and nothing else, the round
// reduces only the keys that its batches have, and patches the result. That is an *update*. Where the result comes from a
// `map` that follows a keyed step or a grouped topic, an update runs the partitions that hold those keys.
import type { JobSpec } from '../model/job.ts';
import {
  bytesOf,
  type Checkpoint,
  type PlannerState,
  type ResultChange,
  runsOf,
  type Segment,
  type Sink,
  sinkName,
} from '../model/planner-state.ts';
import type { Run } from '../model/run.ts';
import type { Counts, TaskStats } from '../model/task-stats.ts';
import { nameOf, type Plan } from './plan.ts';

/** One task does an update, so a round with more input than this, or than this share of the state, is done in full. */
const INCREMENTAL_BYTES = { always: 2 << 20, most: 32 << 20, shareOfState: 1 / 16 };
/** It is quicker to combine a smaller state anew than to patch its result. */
const SMALL_STATE_BYTES = 256 << 10;
/** A result that has come to lie in more folders than this is written anew, so that the ledger stays small. */
const MOST_FOLDERS = 1024;
/** For how many rounds a reader can ask what has changed. */
const KEPT_CHANGES = 32;

export interface Update {
  step: string;
  /** The sorted sink that the step reads, and the result that it feeds. */
  sink: string;
  topic: string;
  /** The stage that reduces, and then the one that orders, if the step sets an order. */
  stages: number[];
  /** The stage maps, so its rows can be traced only to partitions of its keys. */
  isPartitioned: boolean;
}

/** What an update has done to a result. */
export interface Updated extends ResultChange {
  /** The whole result, unless it is empty, and the list of its partitions. */
  run?: Run;
  partitions?: Run;
  /** What was counted for the rows that were removed, and the stats of those that were added. */
  staleCounts: Counts;
  tally: TaskStats;
}

const isOnlyAppendedTo = ({ stages }: Plan, sink: string): boolean =>
  stages.every((stage) => !stage.sink || !stage.writes.includes(sink));

/** Says how a stage would be updated, if it can be. */
export function updateOf(plan: Plan, stage: number): Update | undefined {
  const { sink, steps, needs, writes } = plan.stages[stage];
  const isByKey = sink?.kind === 'shuffle' || (sink?.kind === 'gather' && sink.sorted && !sink.whole);
  if (!isByKey || needs.length > 1 || writes.length !== 1) return undefined;
  const target = plan.sinks.get(writes[0]);
  if ((target?.kind !== 'result' && target?.kind !== 'order') || !isOnlyAppendedTo(plan, needs[0])) return undefined;
  if (plan.stages.filter((other) => other.writes.includes(writes[0])).length > 1) return undefined;
  const ordering = plan.stages.findIndex((other) => other.needs.includes(writes[0]));
  const isPartitioned = steps.length > 0;
  if (isPartitioned && ordering >= 0) return undefined;
  const stages = ordering < 0 ? [stage] : [stage, ordering];
  return { step: sink.step, sink: needs[0], topic: target.topic, stages, isPartitioned };
}

/** Whether a round with this much new input is small beside the stream's state. */
export function isIncremental(newBytes: number, stateBytes: number, share = INCREMENTAL_BYTES.shareOfState): boolean {
  const { always, most } = INCREMENTAL_BYTES;
  return newBytes <= Math.min(most, Math.max(always, stateBytes * share));
}

/** The updates that an incremental round makes. */
export function plannedUpdates({ descriptor, chunkSize }: JobSpec, plan: Plan, state: PlannerState): Update[] {
  const isWorthwhile = ({ step, sink, topic, isPartitioned }: Update): boolean =>
    (!isPartitioned || Object.hasOwn(state.partitions ?? {}, topic)) &&
    state.results[topic].runs.every(({ folders = [] }) => folders.length <= MOST_FOLDERS) &&
    (!descriptor.steps[step].onlyCombines || bytesOf(runsOf(state, sink)) > (chunkSize ?? SMALL_STATE_BYTES));
  return plan.stages.flatMap((_, stage) => updateOf(plan, stage) ?? []).filter(isWorthwhile);
}

/** Whether a stage's run comes of this round's input. An incremental round does not merge such runs with earlier ones. */
export const isNew = (before: Checkpoint, stage: number, { from }: Segment): boolean =>
  from >= before.stages[stage].end;

export const newRunsOf = (state: PlannerState, before: Checkpoint, sink: string): Run[] =>
  state.stages.flatMap(({ lanes }, stage) =>
    (lanes[sink] ?? []).filter((segment) => isNew(before, stage, segment)).map(({ run }) => run),
  );

/** An update's task gives the rows that it took out of a result, and put in, as if they were these sinks. */
export const changeSink = (part: keyof ResultChange, topic: string): string => `${part}:${topic}`;

export const partitionsSink = (topic: string): Sink => ({ kind: 'partitions', topic, sorted: false });

/** The lists of partitions that the round which is being published has written. */
export function writtenPartitions(state: PlannerState): Record<string, Run[]> {
  const lists = Object.keys(state.results).map(
    (topic) => [topic, runsOf(state, nameOf(partitionsSink(topic)))] as const,
  );
  return Object.fromEntries(lists.filter(([, runs]) => runs.length > 0));
}

/** Adds to the log of changes what the round that is being published has done to each result, where that is known. */
export function recordChanges(plan: Plan, state: PlannerState): void {
  const { before, incremental, updates = [] } = state.round ?? {};
  const changes: Record<string, ResultChange> = {};
  const stored = (runs: Run[]): Run[] => runs.map(({ shape: _, ...run }) => run);
  for (const topic of before && incremental ? Object.keys(state.results) : []) {
    const sink = sinkName('result', topic);
    if (before && isOnlyAppendedTo(plan, sink)) {
      changes[topic] = { removed: [], added: stored(newRunsOf(state, before, sink)) };
    } else if (updates.some((stage) => updateOf(plan, stage)?.topic === topic)) {
      const [removed, added] = (['removed', 'added'] as const).map((part) => runsOf(state, changeSink(part, topic)));
      changes[topic] = { removed: stored(removed), added: stored(added) };
    }
  }
  state.changes = Object.keys(changes).length > 0 ? [...(state.changes ?? []), changes].slice(-KEPT_CHANGES) : [];
}
