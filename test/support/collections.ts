import { type Db, MongoClient } from 'mongodb';
import { onTestFinished } from 'vitest';
import { resolveParams } from '../../shared/blueprints/params.ts';
import { describeAlone, runnableStep } from '../../shared/blueprints/step.ts';
import { CollectionReader } from '../../shared/connectors/mongodb/reader.ts';
import { parsePlace, type Reached } from '../../shared/connectors/places/parse.ts';
import type { CollectionPlace } from '../../shared/model/place.ts';
import { type InProcessJob, runInProcess } from '../../shared/planner/in-process.ts';
import { collectionUrl, newMongoUri } from './mongod.ts';

export interface TestDatabase {
  db: Db;
  /** A collection of it, as a user writes that. */
  url(collection: string): string;
  reach(collection: string): Reached<CollectionPlace>;
}

/** An empty database, which goes when the test ends. */
export async function testDatabase(given?: string): Promise<TestDatabase> {
  const uri = given ?? (await newMongoUri());
  const client = new MongoClient(uri);
  onTestFinished(
    () =>
      client
        .db()
        .dropDatabase()
        .finally(() => client.close()) as Promise<never>,
  );
  const url = (collection: string) => collectionUrl(uri, collection);
  return { db: client.db(), url, reach: (name) => parsePlace(url(name), new Map()) as Reached<CollectionPlace> };
}

/** Runs a step in memory on a real collection, and gives its rows. */
export async function rowsFrom(
  reached: Reached<CollectionPlace>,
  blueprint,
  options: Partial<InProcessJob> = {},
  given = {},
) {
  const descriptor = describeAlone('job', blueprint);
  const params = resolveParams(descriptor, given);
  const { results } = await runInProcess({
    descriptor,
    params,
    steps: { job: runnableStep(blueprint, params.job) },
    batches: [[]],
    collections: {
      places: [{ ...reached.place, input: 'input' }],
      open: () => new CollectionReader(reached, new AbortController().signal),
    },
    ...options,
  });
  return results.result;
}
