// The three kinds of task that run a join. `operators/join/join.ts` says how they fit together.
import { ByteWriter } from '../../columns/bytes.ts';
import { type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { writeValue } from '../../columns/value-codec.ts';
import type { Key } from '../../model/data.ts';
import { type PlannerState, runsOf, sinkName } from '../../model/planner-state.ts';
import type { Run } from '../../model/run.ts';
import { canMatch, type Join, JoinTag, type Matches, type Pair, type Side } from '../../operators/join/join.ts';
import { fitsLookupTable, LookupTable } from '../../operators/join/lookup-table.ts';
import { MergeJoin } from '../../operators/join/merge-join.ts';
import { checkColumnCount, SideColumns } from '../../operators/join/side-columns.ts';
import { spillSpaceFor } from '../../operators/task-context.ts';
import type { Outlet } from '../../operators/user-code/outlet.ts';
import type { Merger } from '../../shuffle/merger.ts';
import { cursorOver } from '../../shuffle/run-cursor.ts';
import { joinSink, nameOf } from '../plan.ts';
import type { StageRunner } from './stage-runner.ts';

/** Takes the records of the right side, and shuffles them. */
export function rightSideOf(stageRunner: StageRunner, step: string, join: Join): Outlet {
  const shuffle = shuffler(stageRunner, step);
  const columns = columnsOf(stageRunner, step, join, 'right');
  return (key, record) => {
    columns?.see(record as object);
    if (canMatch(key as Key) || join.kind === 'full') shuffle(key as Key, JoinTag.right, record);
  };
}

/**
 * Lists the runs that a task has shuffled for a right side in a second sink, from which lookups read them. It stops after the run
 * that makes the side too large. Whoever reads that sink sums up the same figures, and so finds it too large as well.
 */
export function listForLookups(state: PlannerState, step: string, written: Record<string, Run[]>): void {
  const sink = nameOf(joinSink(step, 'rows'));
  const earlier = runsOf(state, sink);
  const listed: Run[] = [];
  for (const run of written[sinkName('shuffle', step)]) if (fitsLookupTable([...earlier, ...listed])) listed.push(run);
  written[sink] = listed;
}

/** Takes the records of the left side. They are joined at once if the right side is small, and else shuffled. */
export function leftSideOf(stageRunner: StageRunner, step: string, join: Join): Outlet {
  const { io, state } = stageRunner.taskContext;
  const { kind } = join;
  const shuffle = shuffler(stageRunner, step);
  const columns = columnsOf(stageRunner, step, join, 'left');
  const output = matchesOf(stageRunner, step, join);
  const runs = runsOf(state, nameOf(joinSink(step, 'rows')));
  const table = fitsLookupTable(runs) ? new LookupTable(runs, cursorOver(io, runs)) : undefined;
  if (table) stageRunner.task.tables.push(table);
  // Only a full join needs its shuffled right side then, for the records that had no match.
  if (table && kind !== 'full') stageRunner.task.count('lookups', step).value = 1;
  const isMatched = new Uint8Array(table?.size ?? 0);
  const stored = new ByteWriter();
  return (key, left) => {
    columns?.see(left as object);
    const mayMatch = canMatch(key as Key);
    // A record that can match nothing is shuffled too, to take its place in the order of the keys.
    if (!table)
      return mayMatch || kind !== 'inner'
        ? shuffle(key as Key, mayMatch ? JoinTag.left : JoinTag.alone, left)
        : undefined;
    stored.length = 0;
    writeKey(stored, key as Key);
    const first = mayMatch ? table.find(stored) : -1;
    if (first < 0) return kind === 'inner' ? undefined : output(stored, left, undefined);
    if (kind === 'full' && isMatched[first] === 0) shuffle(stored, JoinTag.matched, null);
    isMatched[first] = 1;
    if (kind !== 'anti') table.visitAll(first, (right) => output(stored, left, right));
  };
}

/** Returns a function that takes the next shuffled row of a join, and sends on the rows that it gives. */
export function joinReducer(stageRunner: StageRunner, step: string, join: Join, merger: Merger): () => void {
  const { taskContext, task } = stageRunner;
  const runner = stageRunner.runner(step);
  const output = matchesOf(stageRunner, step, join);
  const pairs = new MergeJoin(join.kind, merger, spillSpaceFor(taskContext), runner.context.memoryBytes / 8, output);
  return () => {
    runner.enter();
    taskContext.liveness.beat();
    try {
      pairs.next();
    } catch (error) {
      throw task.fail(error, step);
    }
  };
}

function shuffler({ sinks }: StageRunner, step: string): (key: Key | StoredKey, tag: number, record: unknown) => void {
  const rows = sinks.rows({ kind: 'shuffle', step, sorted: true });
  return (key, tag, record) => {
    const out = rows.begin();
    writeKey(out, key);
    const valueStart = out.length;
    out.byte(tag);
    writeValue(out, record);
    rows.end(valueStart);
  };
}

function columnsOf({ sinks, task }: StageRunner, step: string, join: Join, side: Side): SideColumns | undefined {
  if (!join.columns) return undefined;
  const isWanted = side === 'right' || join.kind === 'full';
  const columns = new SideColumns(`${step}.${side}`, join.columns[side], (name) => {
    if (isWanted) sinks.resultRows(joinSink(step, side)).write(null, name);
  });
  task.batchScans.push(columns);
  return columns;
}

function matchesOf(stageRunner: StageRunner, step: string, join: Join): Matches {
  const { io, state, liveness } = stageRunner.taskContext;
  const outlet = stageRunner.keyedOutlet(step);
  const pair: Pair = join.pairing((side) => {
    const names = new Set<string>();
    for (const cursor = cursorOver(io, runsOf(state, nameOf(joinSink(step, side)))); cursor.advance(); ) {
      checkColumnCount(names.add(cursor.value() as string), `${step}.${side}`);
    }
    return [...names];
  });
  return (key, left, right) => {
    liveness.beat();
    outlet(key, pair(left, right));
  };
}
