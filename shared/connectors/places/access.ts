import type { CollectionReader } from '../mongodb/reader.ts';
import type { OutputWriter, ReducingWriter } from '../output.ts';

/**
 * How a task reaches the job's places, by their indexes. Only an instance's main thread has their credentials and their
 * clients, so in a compute thread each method is a call to that thread. Arguments and answers must be plain data.
 */
export interface PlaceAccess {
  collection(input: number): Pick<CollectionReader, 'list' | 'followFrom' | 'select' | 'open' | 'next'>;
  writer(output: number): OutputWriter & ReducingWriter;
}
