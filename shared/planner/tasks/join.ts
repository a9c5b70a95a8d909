// The three kinds of task that run a join. `operators/join/join.ts` says how they fit together.
import { ByteWriter } from '../../columns/bytes.ts';
import { type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { writeValue } from '../../columns/value-codec.ts';
import type { Key } from '../../model/data.ts';
import { runsOf } from '../../model/planner-state.ts';
import { canMatch, type Join, JoinTag, type Matches, type Pair, type Side } from '../../operators/join/join.ts';
import { fitsLookupTable, LookupTable } from '../../operators/join/lookup-table.ts';
import { MergeJoin } from '../../operators/join/merge-join.ts';
import { checkColumnCount, SideColumns } from '../../operators/join/side-columns.ts';
import { spillSpaceFor, type TaskContext } from '../../operators/task-context.ts';
import type { Outlet } from '../../operators/user-code/outlet.ts';
import type { Merger } from '../../shuffle/merger.ts';
import { cursorOver } from '../../shuffle/run-cursor.ts';
import { joinSink, nameOf } from '../plan.ts';
import type { StageRunner } from './stage-runner.ts';

/** Takes the records of the right side. They are shuffled, and for as long as they are few they are also kept for lookups. */
export function rightSideOf(stageRunner: StageRunner, step: string, join: Join): Outlet {
  const { sinks, taskContext } = stageRunner;
  const shuffle = shuffler(stageRunner, step);
  const columns = columnsOf(stageRunner, step, join, 'right');
  const sink = joinSink(step, 'rows');
  const few = sinks.rows(sink);
  // Whoever reads the sink sums up the same figures, so it finds the side too large if any task did.
  const written = { rows: 0, bytes: 0 };
  const runs = [...runsOf(taskContext.state, nameOf(sink)), written];
  let fits = fitsLookupTable(runs);
  return (key, record) => {
    columns?.see(record as object);
    const mayMatch = canMatch(key as Key);
    if (mayMatch || join.kind === 'full') shuffle(key as Key, JoinTag.right, record);
    if (!mayMatch || !fits) return;
    const out = few.begin();
    const start = out.length;
    writeKey(out, key as Key);
    const valueStart = out.length;
    writeValue(out, record);
    written.rows++;
    written.bytes += out.length - start;
    few.end(valueStart);
    fits = fitsLookupTable(runs);
  };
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
    const id = table.find(stored);
    if (id < 0) return kind === 'inner' ? undefined : output(stored, left, undefined);
    if (kind === 'full' && isMatched[id] === 0) shuffle(stored, JoinTag.matched, null);
    isMatched[id] = 1;
    if (kind !== 'anti') table.visitAll(id, (right) => output(stored, left, right));
  };
}

/** Whether a step is a join whose rows were all made by lookups, so that its shuffled right side gives no more. */
export function wasLookedUp({ steps, state }: TaskContext, step: string): boolean {
  const { join } = steps[step];
  return join !== undefined && join.kind !== 'full' && fitsLookupTable(runsOf(state, nameOf(joinSink(step, 'rows'))));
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
