import type { Collection } from 'mongodb';
import { plainName } from '../../columns/names.ts';

import type { CollectionQuery } from './listing.ts';

const SEEN_DOCUMENTS = 100;

/** The id is always there, since it tells which document a message is about. */
export const projectionOf = (fields: readonly string[]): Record<string, 1> =>
  Object.fromEntries(['_id', ...fields].map((name) => [name, 1]));

/**
 * The top-level fields to ask the server for, or nothing to ask for whole documents. A column is found however its name
 * is cased or spaced, and the error for one that is missing lists the others. So the server picks a step's columns only if the
 * first documents spell each of them exactly as the step does.
 */
export async function projectionFor(
  collection: Collection,
  isPlain: boolean,
  { fields, columns }: CollectionQuery,
): Promise<Record<string, 1> | undefined> {
  if (!columns) return fields && projectionOf(fields);
  const names = { $map: { input: { $objectToArray: '$$ROOT' }, in: '$$this.k' } };
  const [found] = await collection
    .aggregate([
      ...(isPlain ? [{ $sort: { _id: 1 } }] : []),
      { $limit: SEEN_DOCUMENTS },
      { $project: { names } },
      { $unwind: '$names' },
      { $group: { _id: null, names: { $addToSet: '$names' } } },
    ])
    .toArray();
  const seen: string[] = found?.names ?? [];
  const wanted = columns.map((column) => column.split('.')[0]);
  const isExact = (name: string): boolean =>
    !name.startsWith('$') && seen.filter((other) => plainName(other.split('.')[0]) === plainName(name)).join() === name;
  return wanted.every(isExact) ? projectionOf(wanted) : undefined;
}
