// A join runs in one of two ways, which the size of its right side decides. That side is read first.
//
// - If it is small, every task that reads the left side looks its records up in a `LookupTable`, and they are never stored.
// - Otherwise both sides are shuffled by key, and a `MergeJoin` pairs them.
import type { StoredKey } from '../../columns/key-codec.ts';
import type { StoredValue } from '../../columns/value-codec.ts';
import type { Key } from '../../model/data.ts';

export const JOIN_KINDS = ['inner', 'left', 'full', 'anti'] as const;

/** `left` also keeps the left records that match nothing, `full` those of both sides, and `anti` gives only the left ones. */
export type JoinKind = (typeof JOIN_KINDS)[number];

/** These are also the names of a join's inlets. */
export type Side = 'left' | 'right';

/** Makes the value of a joined row. A side with no matching record is `undefined`. The left one may be a `StoredValue` too. */
export type Pair = (left: unknown, right: StoredValue | undefined) => unknown;

/** What a step does with the keys and records that it emits, if it is a join. */
export interface Join {
  kind: JoinKind;
  /** For records that are rows of tables: the columns that each side must have. */
  columns?: Record<Side, readonly string[]>;
  /** With `columns`, `namesOf` lists all the columns of a side. The left side's are known only for a full join's last rows. */
  pairing(namesOf: (side: Side) => readonly string[]): Pair;
}

/** Takes a key and its records, either of which may be `undefined`. */
export type Matches = (key: StoredKey, left: unknown, right: StoredValue | undefined) => void;

/**
 * The first byte of a shuffled row's value, before its record. `alone` is a left record whose key can match nothing.
 * `matched` says that a lookup found the key.
 */
export const JoinTag = { right: 0, left: 1, alone: 2, matched: 3 } as const;

/** As in SQL, a key that is `null`, or has a part that is, equals nothing. */
export const canMatch = (key: Key): boolean => key !== null && !(Array.isArray(key) && key.includes(null));
