import type { Collection, Records } from './store.ts';

/**
 * Rewrites a record by compare-and-swap, calling `change` again whenever another writer came first.
 * `change` returns `undefined` to leave it alone. Resolves to what was written, if anything.
 */
export async function update<Value>(
  records: Records,
  collection: Collection<Value>,
  id: string,
  change: (value: Value) => Value | undefined,
): Promise<Value | undefined> {
  for (;;) {
    const stored = await records.get(collection, id);
    const value = stored && change(stored.value);
    if (!stored || value === undefined) return undefined;
    if (await records.swap(collection, id, stored.version, value)) return value;
  }
}
