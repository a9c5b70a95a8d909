import { randomUUID } from 'node:crypto';
import type { Collection as MongoCollection, ReadConcernLevel } from 'mongodb';
import { recordJson } from '../checks.ts';
import type { Collection, IdRange, Records, Stored, Version } from '../store.ts';
import { Batcher } from './batcher.ts';
import type { Connection } from './connection.ts';
import { duplicatesIn, unknownOutcome } from './errors.ts';

interface RecordDocument {
  _id: string;
  version: Version;
  json: string;
}

/** The first text, in byte order, after all those that start with `prefix`. */
function pastPrefix(prefix: string): string | undefined {
  const points = Array.from(prefix.replace(/\u{10FFFF}+$/u, ''), (character) => character.codePointAt(0) as number);
  const last = points.pop();
  return last === undefined ? undefined : String.fromCodePoint(...points, last === 0xd7ff ? 0xe000 : last + 1);
}

const MOST_BATCH_BYTES = 1 << 20;

interface Batchers {
  gets: Batcher<string, RecordDocument[]>;
  puts: Batcher<RecordDocument, unknown>;
  /** Replies with the documents whose ids were taken. */
  creations: Batcher<RecordDocument, { refused: RecordDocument[]; maybeApplied: boolean }>;
}

export class MongoRecords implements Records {
  readonly #batchers = new Map<string, Batchers>();

  constructor(
    private readonly connection: Connection,
    private readonly readLevel: ReadConcernLevel,
  ) {}

  async get<Value>(collection: Collection<Value>, id: string): Promise<Stored<Value> | undefined> {
    // MongoDB keeps ids as UTF-8, which has no lone surrogates.
    const storedId = Buffer.from(id).toString();
    const found = (await this.#batchersOf(collection).gets.add(storedId)).find(({ _id }) => _id === storedId);
    return found ? this.#decode(found) : undefined;
  }

  async list<Value>(collection: Collection<Value>, range: IdRange = {}): Promise<Stored<Value>[]> {
    const { prefix = '', after, reverse = false, limit } = range;
    // To MongoDB, a limit of 0 means none.
    if (limit === 0) return [];
    const end = pastPrefix(prefix);
    const bounds = [
      { $gte: prefix },
      ...(end === undefined ? [] : [{ $lt: end }]),
      ...(after === undefined ? [] : [reverse ? { $lt: after } : { $gt: after }]),
    ];
    const found = await this.#run(collection, () =>
      this.#documents(collection)
        .find({ $and: bounds.map((_id) => ({ _id })) }, { sort: { _id: reverse ? -1 : 1 }, limit, batchSize: 10_000 })
        .toArray(),
    );
    return found.map((document) => this.#decode(document));
  }

  async swap<Value>(
    collection: Collection<Value>,
    id: string,
    expected: Version | undefined,
    value: Value,
  ): Promise<Version | undefined> {
    const written = this.#encode(id, value);
    // Each filter also accepts this write's own version, so a retry succeeds if an earlier try was already applied.
    // But that try may since have been overwritten, so after one, reporting a conflict could be wrong.
    const conflict = (maybeApplied: boolean): undefined => {
      if (maybeApplied) throw unknownOutcome(id);
      return undefined;
    };
    if (expected === undefined) {
      const document = { _id: id, ...written };
      const { refused, maybeApplied } = await this.#batchersOf(collection).creations.add(document, written.json.length);
      return refused.includes(document) ? conflict(maybeApplied) : written.version;
    }
    const filter = { _id: id, version: { $in: [expected, written.version] } };
    return this.#run(collection, async (maybeApplied) => {
      const { matchedCount } = await this.#documents(collection).replaceOne(filter, written);
      return matchedCount > 0 ? written.version : conflict(maybeApplied);
    });
  }

  async put<Value>(collection: Collection<Value>, id: string, value: Value): Promise<void> {
    const written = this.#encode(id, value);
    await this.#batchersOf(collection).puts.add({ _id: id, ...written }, written.json.length);
  }

  remove(collection: Collection<unknown>, id: string, expected?: Version): Promise<boolean> {
    const filter = { _id: { $eq: id }, ...(expected !== undefined && { version: expected }) };
    return this.#run(collection, async (maybeApplied) => {
      const { deletedCount } = await this.#documents(collection).deleteOne(filter);
      if (deletedCount === 0 && maybeApplied) throw unknownOutcome(id);
      return deletedCount > 0;
    });
  }

  #run<Result>(
    { urgent }: Collection<unknown>,
    operation: (maybeApplied: boolean) => Promise<Result>,
  ): Promise<Result> {
    return urgent ? this.connection.run(operation) : this.connection.runInTurn(operation);
  }

  #batchersOf(collection: Collection<unknown>): Batchers {
    const known = this.#batchers.get(collection.name);
    if (known) return known;
    const run: Connection['run'] = (operation) => this.#run(collection, operation);
    // A read of several records is no snapshot of them all. Each alone is as recent as the read level promises.
    const find = (ids: string[]): Promise<RecordDocument[]> =>
      this.#documents(collection)
        .find({ _id: { $in: ids } })
        .toArray();
    const replace = (documents: RecordDocument[]): Promise<unknown> =>
      this.#documents(collection).bulkWrite(
        documents.map(({ _id, ...replacement }) => ({ replaceOne: { filter: { _id }, replacement, upsert: true } })),
      );
    const create = async (
      documents: RecordDocument[],
      maybeApplied: boolean,
    ): ReturnType<Batchers['creations']['add']> => {
      const writes = documents.map(({ _id, ...replacement }) => ({
        replaceOne: { filter: { _id, version: replacement.version }, replacement, upsert: true },
      }));
      const taken = await this.#documents(collection)
        .bulkWrite(writes, { ordered: false })
        .then(() => [], duplicatesIn);
      return { refused: taken.map((index) => documents[index]), maybeApplied };
    };
    const batchers = {
      gets: new Batcher(run, find),
      puts: new Batcher(run, replace, MOST_BATCH_BYTES),
      creations: new Batcher(run, create, MOST_BATCH_BYTES),
    };
    this.#batchers.set(collection.name, batchers);
    return batchers;
  }

  #documents({ name }: Collection<unknown>): MongoCollection<RecordDocument> {
    return this.connection.db.collection(`records.${name}`, { readConcern: { level: this.readLevel } });
  }

  #encode(id: string, value: unknown): Omit<RecordDocument, '_id'> {
    const json = recordJson(id, value);
    this.connection.usage.bytesWritten += json.length;
    return { version: randomUUID(), json };
  }

  #decode<Value>({ _id: id, version, json }: RecordDocument): Stored<Value> {
    this.connection.usage.bytesRead += json.length;
    return { id, version, value: JSON.parse(json) };
  }
}
