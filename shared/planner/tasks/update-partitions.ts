import { bytesOf, rowsIn, runsOf, sinkName } from '../../model/planner-state.ts';
import type { Run } from '../../model/run.ts';
import { type Counts, countName } from '../../model/task-stats.ts';
import { spillSpaceFor, type TaskContext } from '../../operators/task-context.ts';
import { rowsBetween } from '../../shuffle/key-lookup.ts';
import { mergerOf } from '../../shuffle/merger.ts';
import { type Splice, spliceResult } from '../../shuffle/patch.ts';
import { Bound, cursorOver, PAST_ALL_KEYS } from '../../shuffle/run-cursor.ts';
import { nameOf, planOf } from '../plan.ts';
import { isIncremental, partitionsSink, type Update, type Updated } from '../updates.ts';
import { type Partition, Partitioner } from './partitioner.ts';
import { sender } from './read-sink.ts';
import { StageRunner } from './stage-runner.ts';

/** Partitions that hold more than this share of a large state are better run by many tasks. */
const MOST_SHARE = 1 / 4;

/** A partition that has new rows. */
interface Touched {
  /** Its place in the list, and that of its first row in the result. */
  index: number;
  at: number;
  from: Bound;
  to: Bound;
  /** With the new rows. */
  inputRows: number;
  resultRows: number;
  counts: Counts;
}

/** Runs again the partitions that hold the keys of `newRuns`, and splits those that have grown. */
export async function updatePartitions(
  context: TaskContext,
  update: Update,
  newRuns: readonly Run[],
): Promise<Updated | undefined> {
  const { io, job, state } = context;
  const { topic } = update;
  const stage = planOf(job).stages[update.stages[0]];
  const [list, runs] = [state.partitions?.[topic] ?? [], runsOf(state, update.sink)];
  const touched = touchedPartitions(context, list, newRuns, state.results[topic].rows);
  if (!touched || !stage.sink) return undefined;
  const share = touched.reduce((sum, { inputRows }) => sum + inputRows, 0) / (rowsIn(runs) || 1);
  if (!isIncremental(share * bytesOf(runs), bytesOf(runs), MOST_SHARE)) return undefined;

  const spill = spillSpaceFor(context);
  const merger = mergerOf(
    io,
    runs.flatMap((run) => rowsBetween(spill, run, touched) ?? []),
  );
  const stageRunner = new StageRunner(context, stage, 0);
  const partitioner = new Partitioner(stageRunner, update, merger, sender(stageRunner, stage.sink, merger));
  const [inResult, inList]: Splice[][] = [[], []];
  for (const { index, at, to, inputRows, resultRows } of touched) {
    const { partitions, rows } = partitioner.listed;
    const pieces = Math.floor(inputRows / partitioner.size);
    await partitioner.send(() => merger.isBefore(to), pieces > 1 ? inputRows / pieces : Number.POSITIVE_INFINITY);
    await partitioner.end();
    inResult.push({ at, removes: resultRows, adds: partitioner.listed.rows - rows });
    inList.push({ at: index, removes: 1, adds: partitioner.listed.partitions - partitions });
  }
  const { runs: written, tally } = await stageRunner.finish();
  const [resultSink, listSink] = [sinkName('result', topic), nameOf(partitionsSink(topic))];
  const added = written[resultSink] ?? [];
  if (rowsIn(added) !== partitioner.listed.rows) return undefined;
  const { run, removed } = spliceResult(spill, state.results[topic].runs, inResult, added);
  return {
    run,
    removed,
    added,
    partitions: spliceResult(spill, list, inList, written[listSink] ?? []).run,
    staleCounts: [...touched.flatMap(({ counts }) => counts), [countName('written', resultSink), bytesOf(removed)]],
    tally,
  };
}

/** Gives nothing if the result has rows of no partition, as when a task that got no records emitted in its `teardown`. */
function touchedPartitions(
  { io, liveness }: TaskContext,
  list: readonly Run[],
  newRuns: readonly Run[],
  rows: number,
): Touched[] | undefined {
  const arrivals = mergerOf(io, newRuns);
  const cursor = cursorOver(io, list);
  const touched: Touched[] = [];
  let at = 0;
  cursor.advance();
  for (let index = 0, from = new Bound(''); !cursor.done; index++) {
    liveness.beat();
    const [inputRows, resultRows, counts] = cursor.value() as Partition;
    const to = new Bound(
      cursor.advance() ? cursor.bytes.toString('hex', cursor.keyStart, cursor.valueStart) : PAST_ALL_KEYS,
    );
    let newRows = 0;
    for (; arrivals.isBefore(to); arrivals.advance()) newRows++;
    if (newRows > 0) touched.push({ index, at, from, to, inputRows: inputRows + newRows, resultRows, counts });
    at += resultRows;
    from = to;
  }
  return at === rows ? touched : undefined;
}
