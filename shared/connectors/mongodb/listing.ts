// What a compute thread and its main thread tell each other about a collection. All of it is plain JSON.

import type { InputOptions } from '../../model/input-options.ts';
import type { ClusterTime } from '../../model/place.ts';

export const EXPIRED_COUNTER = 'ranges read after the snapshot expired';

/** What a step wants of a collection. `columns` is set if it reads no others. */
export type CollectionQuery = Pick<InputOptions, 'filter' | 'fields' | 'columns' | 'sort' | 'limit'>;

/** The documents from the id `min` up to the id `max`, which is left out. Each is `{ _id }` as BSON, in base64. */
export interface IdRange {
  min?: string;
  max?: string;
  /** An estimate of the bytes in it. */
  size: number;
}

export interface CollectionListing {
  /** How every range is read. */
  read: Omit<CollectionQuery, 'fields' | 'columns'> & {
    projection?: Record<string, 1>;
    batchSize: number;
    uuid?: string;
    /** The cluster time as of which the documents are read. A change stream can start from it. */
    snapshot?: ClusterTime;
  };
  /** In the order of the ids. Together they hold every document once. */
  ranges: IdRange[];
}
