import { randomUUID } from 'node:crypto';
import type { Collection as MongoCollection, ReadConcernLevel } from 'mongodb';
import { recordJson } from '../checks.ts';
import type { Collection, IdRange, Records, Stored, Version } from '../store.ts';
import type { Connection } from './connection.ts';
import { CODES, hasCode, unknownOutcome } from './errors.ts';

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

export class MongoRecords implements Records {
  constructor(
    private readonly connection: Connection,
    private readonly readLevel: ReadConcernLevel,
  ) {}

  async get<Value>(collection: Collection<Value>, id: string): Promise<Stored<Value> | undefined> {
    const found = await this.connection.run(() => this.#documents(collection).findOne({ _id: { $eq: id } }));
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
    const found = await this.connection.run(() =>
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
    // The filter also accepts this write's own version, so a retry succeeds if an earlier try was already applied.
    const filter = { _id: id, version: { $in: [expected ?? written.version, written.version] } };
    return this.connection.run(async (maybeApplied) => {
      try {
        const result = await this.#documents(collection).replaceOne(filter, written, {
          upsert: expected === undefined,
        });
        if (result.matchedCount + result.upsertedCount > 0) return written.version;
      } catch (error) {
        if (!hasCode(error, CODES.duplicateKey)) throw error;
      }
      // An earlier try may have succeeded and then been overwritten, so reporting a conflict could be wrong.
      if (maybeApplied) throw unknownOutcome(id);
      return undefined;
    });
  }

  async put<Value>(collection: Collection<Value>, id: string, value: Value): Promise<void> {
    const written = this.#encode(id, value);
    await this.connection.run(() => this.#documents(collection).replaceOne({ _id: id }, written, { upsert: true }));
  }

  remove(collection: Collection<unknown>, id: string, expected?: Version): Promise<boolean> {
    const filter = { _id: { $eq: id }, ...(expected !== undefined && { version: expected }) };
    return this.connection.run(async (maybeApplied) => {
      const { deletedCount } = await this.#documents(collection).deleteOne(filter);
      if (deletedCount === 0 && maybeApplied) throw unknownOutcome(id);
      return deletedCount > 0;
    });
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
