// How a sorted combiner is run. Each key has one row for its partial result, and then one *tally* for each distinct value,
// which counts it. They differ in their secondary keys, so the shuffle sorts the values and adds up equal ones, and no task
// ever holds all the values of a key.
import { ByteWriter } from '../../columns/bytes.ts';
import { type StoredKey, writeKey } from '../../columns/key-codec.ts';
import type { Combiner, ReadSortKey, SortedCombiner } from '../../model/combiner.ts';
import type { Key } from '../../model/data.ts';
import type { KeyGroups } from '../../shuffle/key-groups.ts';

/** What a scanner emits for a value that it has counted itself. It must emit a plain value for the same key too. */
export class Tally {
  constructor(
    readonly value: Exclude<Key, null> | StoredKey,
    readonly count: number,
  ) {}
}

/** A tally's count, or the partial result in an array. */
type Stored = number | [partial: unknown];

/** Merges the rows that have the same key and secondary key. */
export const tallyCombiner = (sorted: SortedCombiner): Combiner<Stored, Stored> => ({
  start: (stored) => (typeof stored === 'number' ? stored : [sorted.start(stored[0])]),
  merge(earlier, later) {
    if (typeof earlier === 'number') return earlier + (later as number);
    earlier[0] = sorted.merge(earlier[0], (later as [unknown])[0]);
    return earlier;
  },
  finish: (stored) => stored,
});

/** Returns a function that takes what a step emits, and gives `add` the rows for it. */
export function tallyWriter(
  sorted: SortedCombiner,
  add: (key: StoredKey, value: Stored) => void,
): (key: Key | StoredKey, value: unknown) => void {
  const keys = new ByteWriter();
  const write = (keyEnd: number, secondary: Key | StoredKey, value: Stored): void => {
    keys.length = keyEnd;
    writeKey(keys, secondary);
    add(keys, value);
  };
  return (key, value) => {
    keys.length = 0;
    writeKey(keys, key);
    const keyEnd = keys.length;
    if (value instanceof Tally) return write(keyEnd, value.value, value.count);
    const sortKey = sorted.sortKey?.(value) ?? null;
    write(keyEnd, null, [value]);
    if (sortKey !== null) write(keyEnd, sortKey, 1);
  };
}

/** Shows a reader a sort key that is decoded already. */
export const decodedSortKey =
  (key: Key): ReadSortKey =>
  (part) =>
    part === undefined ? key : (key as Key[])[part];

/** Reads all the rows of the current key, and gives the combiner's result. */
export function readTallies(groups: KeyGroups, sorted: SortedCombiner): unknown {
  const rows = tallyCombiner(sorted);
  const [partial] = groups.combine(rows) as [unknown];
  const reader = sorted.read(partial);
  while (groups.hasValue) {
    groups.keepSecondaryKey();
    reader.add(groups.readKeptKey, groups.combine(rows) as number);
  }
  return reader.finish();
}
