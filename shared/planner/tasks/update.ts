import { ByteWriter } from '../../columns/bytes.ts';
import { readKey, type StoredKey, writeKey } from '../../columns/key-codec.ts';
import {
  type Checkpoint,
  emptyStage,
  folderOf,
  foldersOf,
  type PlannerState,
  positionsOf,
  rowsIn,
  runsOf,
  sinkName,
} from '../../model/planner-state.ts';
import type { ResultTable, Run, Shape } from '../../model/run.ts';
import type { RangeOutput } from '../../model/task.ts';
import { countOf, countsLess, emptyStats, mergeStats, type TaskStats } from '../../model/task-stats.ts';
import type { Step } from '../../operators/step.ts';
import { spillSpaceFor, type TaskContext } from '../../operators/task-context.ts';
import { type Windows, windowsOf } from '../../operators/window/windows.ts';
import { KeyGroups } from '../../shuffle/key-groups.ts';
import { rowsOfKeys } from '../../shuffle/key-lookup.ts';
import { mergerOf } from '../../shuffle/merger.ts';
import { patchResult, type SortKeyOf } from '../../shuffle/patch.ts';
import { joinShapes } from '../../shuffle/shape.ts';
import { HeldIo } from '../../store/held-io.ts';
import { planOf } from '../plan.ts';
import { changeSink, isNew, newRunsOf, type Update, type Updated } from '../updates.ts';
import { runRange } from './range.ts';
import { orderOf } from './sinks.ts';
import { updatePartitions } from './update-partitions.ts';
import { hasNewHorizon, keyInShuffle } from './windows.ts';

/** Patches a stream's result for the keys that this round's input has, or says that only a full round will do. */
export async function runUpdate(outer: TaskContext, update: Update, before: Checkpoint): Promise<RangeOutput> {
  const io = new HeldIo(outer.io);
  const context = { ...outer, io, shouldStop: () => false };
  const { step, sink, topic, stages } = update;
  const { state } = context;
  const output = { kind: 'range', to: 1, spills: 0, busyMs: 0, flushMs: 0 } as const;
  const refusal = { ...output, runs: {}, tally: emptyStats(), needsFullRound: true };
  const earlier = mergeStats(stages.map((stage) => before.stages[stage].tally));
  // The records that these stages skip are kept in one list, which cannot be patched.
  if (countOf(earlier, 'skipped') > 0 || hasNewHorizon(context, step)) return refusal;
  const newRuns = newRunsOf(state, before, sink);
  const updated = await (update.isPartitioned
    ? updatePartitions(context, update, newRuns)
    : updateKeys(context, update, newRuns, before));
  if (!updated || countOf(updated.tally, 'skipped') > 0) return refusal;

  const { run, partitions, removed, added, staleCounts, tally } = updated;
  const runs = {
    [sinkName('result', topic)]: run ? [{ ...run, shape: shapeAfter(state.results[topic], removed, added) }] : [],
    [sinkName('partitions', topic)]: partitions ? [partitions] : [],
    [changeSink('removed', topic)]: removed,
    [changeSink('added', topic)]: added,
  };
  const kept = new Set(Object.values(runs).flat().flatMap(foldersOf));
  io.keep((blob) => kept.has(folderOf(blob)));
  return {
    ...output,
    runs,
    tally: mergeStats([{ ...earlier, counts: countsLess(earlier.counts, staleCounts) }, tally]),
  };
}

/**
 * Runs the usual stages twice over just the keys of `newRuns`: without the new values, which shows the rows and the counts
 * to take away, and then with them.
 */
async function updateKeys(
  context: TaskContext,
  update: Update,
  newRuns: readonly Run[],
  before: Checkpoint,
): Promise<Updated | undefined> {
  const { step, sink, topic } = update;
  const { state, steps } = context;
  if (steps[step].forward && !steps[step].shuffledKey) return undefined;
  const spill = spillSpaceFor(context);
  const [earlier, later] = [structuredClone(state), structuredClone(state)];
  for (const [stage, { lanes }] of state.stages.entries()) {
    const segments = lanes[sink] ?? [];
    const found = segments.flatMap((segment) => {
      const run = !isNew(before, stage, segment) && rowsOfKeys(spill, segment.run, keysOf(context, newRuns));
      return run ? { ...segment, run } : [];
    });
    earlier.stages[stage].lanes[sink] = found;
    later.stages[stage].lanes[sink] = [...found, ...segments.filter((segment) => isNew(before, stage, segment))];
  }
  const stale = await runStages(context, update, earlier);
  const fresh = await runStages(context, update, later);

  const table = state.results[topic];
  const patch = { stale: stale.runs, added: fresh.runs };
  const { run, removed } = patchResult(spill, table.runs, patch, sortKeyFor(steps[step], windowsOf(context.job, step)));
  // A step that does not give the same rows for the same values, as a sum of doubles may not, is reduced in full.
  if (rowsIn(removed) !== rowsIn(stale.runs)) return undefined;
  return { run, removed, added: fresh.runs, staleCounts: stale.tally.counts, tally: fresh.tally };
}

/** Each key of some runs of a shuffle, once and in order. */
function* keysOf({ io, liveness }: TaskContext, runs: readonly Run[]): Generator<StoredKey> {
  const merger = mergerOf(io, runs);
  const groups = new KeyGroups(merger, liveness, true);
  while (!merger.top.done) {
    groups.open();
    yield groups.key;
    while (groups.hasValue) groups.skipValue();
  }
}

/** Runs the update's stages in full on a state of its own, and gives the result's runs. */
async function runStages(
  context: TaskContext,
  { stages, topic }: Update,
  state: PlannerState,
): Promise<{ runs: Run[]; tally: TaskStats }> {
  const plan = planOf(context.job);
  const tallies: TaskStats[] = [];
  for (const stage of stages) {
    const to = positionsOf(runsOf(state, plan.stages[stage].needs[0]));
    if (to === 0) continue;
    const { runs, tally } = await runRange({ ...context, state }, { kind: 'range', stage, from: 0, to });
    const lanes = Object.entries(runs).map(([sink, each]) => [sink, each.map((run) => ({ from: 0, to, run }))]);
    state.stages[stage] = { ...emptyStage(), lanes: Object.fromEntries(lanes) };
    tallies.push(tally);
  }
  return { runs: runsOf(state, sinkName('result', topic)), tally: mergeStats(tallies) };
}

/** A keyed step's result is in the order that the step sets, and then in that of its keys. */
function sortKeyFor(step: Step, windows: Windows | undefined): SortKeyOf {
  const out = new ByteWriter();
  return (row) => {
    out.length = 0;
    if (step.order) writeKey(out, orderOf(step, readKey(row.atKey()), row.value()));
    if (!step.shuffledKey && !windows)
      return Buffer.concat([out.written(), row.bytes.subarray(row.keyStart, row.valueStart)]);
    const key = windows ? keyInShuffle(windows, readKey(row.atKey())) : readKey(row.atKey());
    writeKey(out, step.shuffledKey?.(key) ?? key);
    return Buffer.from(out.written());
  };
}

/** A result keeps the columns of rows that have been taken out, until it is next written anew. */
function shapeAfter(table: ResultTable, removed: readonly Run[], added: readonly Run[]): Shape {
  const shapeOf = (runs: readonly Run[]): Shape => joinShapes(runs.flatMap(({ shape }) => shape ?? []));
  if (table.rows === rowsIn(removed)) return shapeOf(added);
  const { keyColumns, fields, valueColumn, total = Number.NaN } = table;
  const hasTooManyFields = valueColumn && fields.length === 0;
  const shape = joinShapes([
    { keyColumns, fields, plain: valueColumn, total: total - (shapeOf(removed).total ?? Number.NaN) },
    shapeOf(added),
  ]);
  return hasTooManyFields ? { ...shape, fields: [] } : shape;
}
