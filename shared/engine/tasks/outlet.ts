import type { Key } from '../rows/data.ts';
import { StoredKey } from '../rows/key-codec.ts';

/** Takes what a step emits. `key` is `undefined` for `emit(value)`. */
export type Outlet = (key: Key | StoredKey | undefined, value: unknown) => void;

export const plainKey = (key: Key | StoredKey): Key => (key instanceof StoredKey ? key.decode() : key);

/** What the next step receives. */
export const recordOf = (key: Key | StoredKey | undefined, value: unknown): unknown =>
  key === undefined ? value : { key: plainKey(key), value };

export function fanOut(outlets: readonly Outlet[]): Outlet {
  if (outlets.length === 1) return outlets[0];
  return (key, value) => {
    for (const outlet of outlets) outlet(key, value);
  };
}
