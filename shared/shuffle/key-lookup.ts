import { compareBytes } from '../columns/bytes.ts';
import type { StoredKey } from '../columns/key-codec.ts';
import type { Run } from '../model/run.ts';
import { indexedKey, partsOf } from './run.ts';
import { type Bound, RunCursor } from './run-cursor.ts';
import type { SpillSpace } from './spill-space.ts';

/**
 * Copies the rows of some keys out of a sorted run, and reads only the blocks that can hold them. The keys must be in
 * order. A secondary key, which follows a row's key, makes no difference.
 */
export function rowsOfKeys(spill: SpillSpace, run: Run, keys: Iterable<StoredKey>): Run | undefined {
  const writer = spill.newRun();
  const cursor = new RunCursor(spill.io, partsOf([run]));
  for (const key of keys) {
    cursor.leapTo(indexedKey(key.bytes, 0, key.length));
    for (; !cursor.done; cursor.advance()) {
      const { view, keyStart, valueStart, end } = cursor;
      const order = compareBytes(view, keyStart, Math.min(keyStart + key.length, valueStart), key.view, 0, key.length);
      if (order > 0) break;
      if (order === 0) writer.add(view, keyStart, valueStart, end);
    }
    if (cursor.done) break;
  }
  return writer.finish();
}

/** Does the same for ranges of keys, which must be in order and must not overlap. */
export function rowsBetween(
  spill: SpillSpace,
  run: Run,
  ranges: readonly { from: Bound; to: Bound }[],
): Run | undefined {
  const writer = spill.newRun();
  const cursor = new RunCursor(spill.io, partsOf([run]));
  for (const { from, to } of ranges) {
    cursor.leapTo(indexedKey(from.key.bytes, 0, from.key.length));
    for (; !cursor.done && cursor.isBefore(to); cursor.advance()) {
      if (!cursor.isBefore(from)) writer.add(cursor.view, cursor.keyStart, cursor.valueStart, cursor.end);
    }
    if (cursor.done) break;
  }
  return writer.finish();
}
