import type { App } from '../../model/app.ts';
import type { Blobs } from '../../store/store.ts';
import { isObjectBlob } from './object-list.ts';
import type { ObjectReader } from './object-reader.ts';

/** The store's blobs, and beside them those of extents that are objects. The S3 client loads with the first of those. */
export function blobsWithObjects(app: Pick<App, 'name' | 'connections' | 'store'>): Blobs {
  const { blobs } = app.store;
  let reader: Promise<ObjectReader> | undefined;
  return {
    async read(name, into): Promise<number> {
      if (!isObjectBlob(name)) return blobs.read(name, into);
      reader ??= import('./object-reader.ts').then(({ ObjectReader }) => new ObjectReader(app));
      return (await reader).read(name, into);
    },
    write: (name, bytes) => blobs.write(name, bytes),
    list: (folder) => blobs.list(folder),
    remove: (folder) => blobs.remove(folder),
  };
}
