import { ByteWriter } from '../../columns/bytes.ts';
import { readKey, storedKey } from '../../columns/key-codec.ts';
import type { SortedCombiner } from '../../model/combiner.ts';
import type { Key } from '../../model/data.ts';
import { eventTimeOf } from '../../model/event-time.ts';
import type { Liveness } from '../../model/liveness.ts';
import { decodedSortKey } from '../../operators/aggregate/tallies.ts';
import { sortedCombinerOf } from '../../operators/step.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { SessionGroups, windowGroups } from '../../operators/window/shuffle.ts';
import { type Windows, windowsOf } from '../../operators/window/windows.ts';
import type { KeyGroups } from '../../shuffle/key-groups.ts';
import type { Merger } from '../../shuffle/merger.ts';
import type { RunWriter } from '../../shuffle/run.ts';
import { groupReducer } from './reduce-group.ts';
import type { StageRunner } from './stage-runner.ts';

/** A merge keeps a session whose rows it would have to hold more of than this, before it knew whether it had expired. */
const MOST_HELD_BYTES = 4 << 20;

/** Whether windows have expired since the step's result was last published. */
export function hasNewHorizon({ job, state }: TaskContext, step: string): boolean {
  const windows = windowsOf(job, step);
  return windows?.horizon(state.eventTimes?.[step]?.reached) !== windows?.horizon(eventTimeOf(state, step).reached);
}

/** Returns a function that reduces the merger's next window of one key. Its rows have the keys `[start, end, ...parts]`. */
export function windowReducer(stageRunner: StageRunner, name: string, windows: Windows, merger: Merger): () => void {
  const { task, taskContext } = stageRunner;
  const step = taskContext.steps[name];
  const horizon = windows.horizon(eventTimeOf(taskContext.state, name).reached);
  const groups = windowGroups(windows, merger, taskContext.liveness, sortedCombinerOf(step) !== undefined);
  const outlet = stageRunner.keyedOutlet(name);
  const values: unknown[] = [];
  const hold = (_: unknown, value: unknown): number => values.push(value);
  const reduce = groupReducer(stageRunner, name, groups, hold, windows.gap ? gatherTallies : undefined);
  const send = (): void => {
    const { start, end, parts } = groups;
    const key = [windows.format(start), windows.format(end), ...parts];
    for (const value of values.splice(0)) if (end > horizon) outlet(key, value);
  };
  return () => {
    groups.open();
    if (!windows.gap && groups.end <= horizon) {
      while (groups.hasValue) groups.skipValue();
      return;
    }
    reduce();
    if (task.pending.length > 0) task.pending.push(send);
    else send();
  };
}

/** Gives the key in the shuffle of a row that `windowReducer` made. */
export function keyInShuffle(windows: Windows, key: Key): Key {
  const [start, _end, ...parts] = key as [string, string, ...Key[]];
  return windows.gap ? parts : [windows.paneOf(Date.parse(start)), ...parts];
}

/** A session's tallies come in the order of time, so they are added up and sorted in memory. */
function gatherTallies(groups: KeyGroups, sorted: SortedCombiner): unknown {
  const tallies = new Map<string, { value: Key; count: number }>();
  let merged: [unknown] | undefined;
  while (groups.hasValue) {
    const value = groups.secondaryKey();
    const stored = groups.nextValue() as number | [unknown];
    if (typeof stored !== 'number') merged = merged ? [sorted.merge(merged[0], stored[0])] : stored;
    else {
      const id = storedKey(value).toString('latin1');
      tallies.set(id, { value, count: (tallies.get(id)?.count ?? 0) + stored });
    }
  }
  const reader = sorted.read(merged?.[0]);
  for (const [, { value, count }] of [...tallies].sort(([a], [b]) => (a < b ? -1 : 1)))
    reader.add(decodedSortKey(value), count);
  return reader.finish();
}

/**
 * Returns a function that takes a merge past its next rows, and leaves out those of windows that end by `horizon`. The merge
 * must be of all the step's earlier runs, since any of them may prolong a session. `copyNext` copies one key's rows.
 */
export function expiringCopier(
  windows: Windows,
  horizon: number,
  { merger, writer, liveness }: { merger: Merger; writer: RunWriter; liveness: Liveness },
  copyNext: () => void,
): () => void {
  if (!windows.gap) {
    return () => {
      const [window] = readKey(merger.top.atKey()) as [number];
      if (windows.startOf(window + windows.panes) > horizon) copyNext();
      else merger.advance();
    };
  }
  const session = new SessionGroups(windows.gap, merger, liveness);
  const held = new ByteWriter();
  return () => {
    const rows: [start: number, middle: number, end: number][] = [];
    held.length = 0;
    for (session.open(); session.hasValue; session.skipValue()) {
      const { view, keyStart, valueStart, end } = merger.top;
      const start = held.length;
      held.append(view, keyStart, end);
      rows.push([start, start + valueStart - keyStart, held.length]);
      if (session.end > horizon || held.length > MOST_HELD_BYTES) break;
    }
    if (!session.hasValue) return;
    for (const row of rows) writer.add(held.view, ...row);
    for (session.skipValue(); session.hasValue; session.skipValue()) {
      const { view, keyStart, valueStart, end } = merger.top;
      writer.add(view, keyStart, valueStart, end);
    }
  };
}
