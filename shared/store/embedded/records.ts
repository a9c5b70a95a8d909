import { randomUUID } from 'node:crypto';
import { MAX_ID_BYTES, recordJson } from '../checks.ts';
import type { Collection, IdRange, Records, Stored, Version } from '../store.ts';
import type { Database, Tree } from './database.ts';
import type { Flusher } from './flusher.ts';

/** The collections that matter only to running apps. They are not flushed, and a restart of the machine drops them. */
const TRANSIENT = new Set(['heartbeats', 'reports', 'pins']);

const VERSION_LENGTH = 36;
/** Never part of UTF-8, so it sorts after every id with a given prefix. */
const PAST_ALL = Buffer.of(0xff);

/** An id too long to have been written is cut to fit LMDB. It still matches nothing, and sorts as it did. */
const keyOf = ({ name }: Collection<unknown>, id: string): Buffer =>
  Buffer.from(`r${name}\0${id.slice(0, MAX_ID_BYTES + 1)}`);

const versionAt = (tree: Tree, key: Buffer): Version | undefined => tree.get(key)?.slice(0, VERSION_LENGTH);

/** An entry is the record's version, followed by its JSON. */
export class EmbeddedRecords implements Records {
  constructor(
    private readonly durable: Database,
    private readonly transient: Database,
    private readonly flusher: Flusher,
  ) {}

  async get<Value>(collection: Collection<Value>, id: string): Promise<Stored<Value> | undefined> {
    const entry = this.#databaseOf(collection).read((tree) => tree.get(keyOf(collection, id)));
    return entry === undefined ? undefined : this.#decode(collection, id, entry);
  }

  async list<Value>(collection: Collection<Value>, range: IdRange = {}): Promise<Stored<Value>[]> {
    const { prefix = '', after, reverse = false, limit } = range;
    const first = keyOf(collection, prefix);
    const last = Buffer.concat([first, PAST_ALL]);
    const [from, end] = reverse ? [last, first] : [first, last];
    const past = after === undefined ? undefined : keyOf(collection, after);
    const resumes = past !== undefined && past.compare(from) !== (reverse ? 1 : -1);
    const bounds = { start: resumes ? past : from, exclusiveStart: resumes, end, inclusiveEnd: true, reverse, limit };
    const idStart = keyOf(collection, '').length;
    return this.#databaseOf(collection).read((tree) =>
      Array.from(tree.getRange(bounds), ({ key, value }) =>
        this.#decode<Value>(collection, key.toString('utf8', idStart), value),
      ),
    );
  }

  async swap<Value>(
    collection: Collection<Value>,
    id: string,
    expected: Version | undefined,
    value: Value,
  ): Promise<Version | undefined> {
    return this.#writeIf(collection, id, value, (tree, key) => versionAt(tree, key) === expected);
  }

  async put<Value>(collection: Collection<Value>, id: string, value: Value): Promise<void> {
    await this.#writeIf(collection, id, value, () => true);
  }

  async remove(collection: Collection<unknown>, id: string, expected?: Version): Promise<boolean> {
    const key = keyOf(collection, id);
    return this.#write(
      collection,
      (tree) => (expected === undefined || versionAt(tree, key) === expected) && tree.removeSync(key),
    );
  }

  #writeIf(
    collection: Collection<unknown>,
    id: string,
    value: unknown,
    allowed: (tree: Tree, key: Buffer) => boolean,
  ): Promise<Version | undefined> {
    const version = randomUUID();
    const entry = version + recordJson(id, value);
    const key = keyOf(collection, id);
    this.#databaseOf(collection).count('bytesWritten', entry);
    return this.#write(collection, (tree) => {
      if (!allowed(tree, key)) return undefined;
      tree.putSync(key, entry);
      return version;
    });
  }

  /** A record may name any blob that this process has written, so those reach the disk first. */
  async #write<Result>(collection: Collection<unknown>, change: (tree: Tree) => Result): Promise<Result> {
    if (collection.urgent) this.flusher.check();
    else await this.flusher.flush();
    return this.#databaseOf(collection).write(change);
  }

  #databaseOf({ name }: Collection<unknown>): Database {
    return TRANSIENT.has(name) ? this.transient : this.durable;
  }

  #decode<Value>(collection: Collection<Value>, id: string, entry: string): Stored<Value> {
    this.#databaseOf(collection).count('bytesRead', entry);
    return { id, version: entry.slice(0, VERSION_LENGTH), value: JSON.parse(entry.slice(VERSION_LENGTH)) };
  }
}
