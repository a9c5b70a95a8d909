import type { Binding } from '../platform/binding.ts';
import { type Collection, type Store, StoreError, type StoreOptions } from './store.ts';

/** Raise it with any change to records, messages or blobs that an older release would misread. */
export const FORMAT_VERSION = 2;

export const formats: Collection<{ version: number }> = { name: 'format' };

/** Loads only the adapter that it needs. Rejects as `unavailable` if trying again may help. */
export async function openStore(binding: Binding, options: StoreOptions): Promise<Store> {
  const store =
    'embedded' in binding
      ? await (await import('./embedded/store.ts')).openEmbedded(binding, options)
      : await (await import('./mongodb/store.ts')).openMongo(binding, options);
  try {
    await checkFormat(store);
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Version 2 only adds to version 1, so migrating is a change of the number. That keeps an older release from starting on it. */
async function checkFormat(store: Store): Promise<void> {
  const stored = await store.records.get(formats, 'store');
  if (!stored || stored.value.version < FORMAT_VERSION) {
    const isSet = await store.records.swap(formats, 'store', stored?.version, { version: FORMAT_VERSION });
    if (!isSet) await checkFormat(store);
  } else if (stored.value.version > FORMAT_VERSION) {
    throw new StoreError(
      'unsuitable',
      `The store has format version ${stored.value.version}, and this release of Smelt reads only up to version ` +
        `${FORMAT_VERSION}. Upgrade Smelt, or give this release a store of its own.`,
    );
  }
}
