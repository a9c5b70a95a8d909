import { ByteWriter } from '../../columns/bytes.ts';
import type { RowSelection } from '../../columns/column-batch.ts';
import { plainKey, type StoredKey } from '../../columns/key-codec.ts';
import { copyOf, plainValue } from '../../columns/value-codec.ts';
import type { Key } from '../../model/data.ts';
import type { RunCursor } from '../../shuffle/run-cursor.ts';

/** Takes what a step emits. `key` is `undefined` for `emit(value)`. */
export interface Outlet {
  (key: Key | StoredKey | undefined, value: unknown): void;
  /** It is set if the next step has a scanner. Returns false if the rows must be sent as records after all. */
  sendRows?(selection: RowSelection): boolean;
}

/** Takes the row that a cursor stands on, without decoding it. Returns false if it needs it decoded after all. */
export type StoredOutlet = (row: RunCursor) => boolean;

/** `reduce` returns this to give its row a key of its own, in place of the one that its values were grouped by. */
export class KeyedValue {
  constructor(
    readonly key: Key,
    readonly value: unknown,
  ) {}
}

/** What the next step receives. */
export const recordOf = (key: Key | StoredKey | undefined, value: unknown): unknown =>
  key === undefined ? plainValue(value) : { key: plainKey(key), value: plainValue(value) };

export const copyOfKey = (key: Key | StoredKey | undefined): typeof key =>
  key instanceof ByteWriter ? key : copyOf(key);

/** Joins several outlets into one. All but the last get copies, so that a step which changes its record changes no other's. */
export function fanOut(outlets: readonly Outlet[]): Outlet {
  if (outlets.length === 1) return outlets[0];
  const last = outlets.length - 1;
  return (key, value) => {
    for (let i = 0; i < last; i++) outlets[i](copyOfKey(key), copyOf(value));
    outlets[last](key, value);
  };
}
