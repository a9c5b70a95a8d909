import { BSON, type Db, type Document, MongoBulkWriteError, MongoInvalidArgumentError } from 'mongodb';
import { storedKey } from '../../columns/key-codec.ts';
import { bytesOfValue, valueOfBytes } from '../../columns/value-codec.ts';
import { DocumentReader } from '../../formats/bson/decode.ts';
import { commonForm, keyOf, valueOfKey } from '../../formats/bson/keys.ts';
import type { Key, Row, Value } from '../../model/data.ts';
import type { StepDescriptor } from '../../model/descriptor.ts';
import { InputError } from '../../model/failure.ts';
import type { CollectionPlace } from '../../model/place.ts';
import { CODES, hasCode } from '../../store/mongodb/errors.ts';
import type { OutputContext, OutputWriter, Part, ReducingWriter } from '../output.ts';
import { DRAFT_PREFIX, findCollection, findTarget, markedOptions } from './catalog.ts';
import { withServer } from './client.ts';
import { EXACT_TYPES, toDriver } from './values.ts';

interface Draft {
  /** Of the collection that the rows are written to. Another of the same name is not this draft. */
  uuid: string;
  /** Set if it has only the rows of a stream that have changed, of which there are this many. */
  patchRows?: number;
}

/** A part takes a server a few seconds, whether its rows are many or long. */
const PART = { rows: 50_000, bytes: 8 << 20, most: 2000 };
/** The driver's form of a row is many times as large as the stored one, so only this many are converted at once. */
const BATCH_ROWS = 2000;

/**
 * Writes each row as `{ _id: key, value }`. The draft is a collection beside the target, in which `_id` makes a repeated
 * insert harmless. It is then renamed over the target, which readers see happen at once, or merged into it. A
 * stream merges each result after its first, and renames only to be rid of keys that it no longer has.
 */
export class CollectionWriter implements OutputWriter<Draft, void>, ReducingWriter<Draft> {
  readonly #draftName: string;
  readonly #producer: StepDescriptor;
  /** Rows that were emitted with no key are numbered instead. */
  readonly #hasKeys: boolean;

  constructor(private readonly context: OutputContext<CollectionPlace>) {
    const { job, place, index, table, round } = context;
    this.#draftName = `${DRAFT_PREFIX}${job.id}.${index}${job.stream ? `.${round}` : ''}`;
    this.#producer = job.descriptor.steps[job.descriptor.topics[place.result].producers[0].step];
    this.#hasKeys = table.keyColumns > 0 || this.#producer.keyed;
  }

  get #replaces(): boolean {
    return (this.context.place.mode ?? 'replace') === 'replace';
  }

  begin(): Promise<{ draft: Draft; parts: number }> {
    const { place, table } = this.context;
    return this.#withDatabase(async (db) => {
      if (!this.#hasKeys && !this.#replaces) {
        throw new InputError(`The rows have no keys by which to merge them into ${place.name}. Emit a key with each.`);
      }
      // A replacement keeps the target's options, such as its validator. For a merge, the collation says which keys repeat.
      const target = await findTarget(db, place);
      const options = target?.options ?? {};
      await createIfMissing(
        db,
        this.#draftName,
        markedOptions(this.#replaces ? options : { collation: options.collation }),
      );
      const parts = Math.min(PART.most, Math.ceil(Math.max(table.rows / PART.rows, table.bytes / PART.bytes)));
      const uuid = (await findCollection(db, this.#draftName))?.uuid;
      const patchRows = target && (await this.#patchRows(db));
      if (uuid) return { draft: { uuid, patchRows }, parts: patchRows === undefined ? parts : Math.min(1, patchRows) };
      throw new InputError(
        `${place.name}: the credentials may not list collections. Use some with the role readWrite.`,
      );
    });
  }

  async write(draft: Draft, part: Part): Promise<void> {
    if (draft.patchRows !== undefined) return this.#writePatch(draft);
    let { from } = part;
    for await (const rows of this.context.readRows(part, BATCH_ROWS)) {
      await this.#insert(draft, from, rows);
      from += rows.length;
    }
  }

  async readWithExisting(part: Part): Promise<Uint8Array> {
    let rows: Row[] = [];
    for await (rows of this.context.readRows(part, BATCH_ROWS)) break;
    const ids = rows.map(({ key }, at) => this.#idOf(key, part.from + at));
    const nameOf = (id: Value): string => storedKey(keyOf(commonForm(id) ?? id)).toString('latin1');
    const existing = new Map<string, Value>();
    await this.#withDatabase(async (db) => {
      const filter: Document = { _id: { $in: ids.map((id) => toDriver(id, true)) } };
      const options = { raw: true, projection: { value: 1 } };
      for await (const raw of db.collection(this.context.place.collection).find(filter, options)) {
        const { _id = null, value = null } = new DocumentReader(raw as unknown as Buffer).document();
        existing.set(nameOf(_id), value);
      }
    });
    return bytesOfValue(
      rows.map(({ key, value }, at) => {
        const found = existing.get(nameOf(ids[at]));
        return found === undefined ? [key, value] : [key, value, found];
      }),
    );
  }

  writeReduced(draft: Draft, from: number, rows: Uint8Array): Promise<void> {
    return this.#insert(
      draft,
      from,
      (valueOfBytes(rows) as [Key, Value][]).map(([key, value]) => ({ key, value })),
    );
  }

  commit({ uuid, patchRows }: Draft): Promise<void> {
    const { place, table, readPatch } = this.context;
    return this.#withDatabase(async (db) => {
      const isRenamed = async (): Promise<boolean> => (await findCollection(db, place.collection))?.uuid === uuid;
      try {
        await this.#checkDraft(db, uuid);
        const written = await db.collection(this.#draftName).countDocuments({}, { hint: { _id: 1 } });
        const lost = (patchRows ?? table.rows) - written;
        if (lost > 0) {
          throw new InputError(
            `${place.name} holds one document for each key, but ${lost} of the result's ${table.rows} rows repeat the ` +
              'key of another. Give each row its own key, or none. To MongoDB, 5 and 5n are one key.',
          );
        }
        const merges = !this.#replaces || patchRows !== undefined || (readPatch && !(await this.#losesKeys(db)));
        await (merges ? this.#merge(db) : this.#rename(db, uuid));
      } catch (error) {
        // An earlier attempt, or one beside this, may have done it.
        if (!(await isRenamed())) throw error;
      }
    });
  }

  async discard(): Promise<void> {
    await withServer(this.context, ({ primary }) => dropIfThere(primary, this.#draftName));
  }

  /** Whether the target has a document that the draft lacks, which a merge would leave there. */
  #losesKeys(db: Db): Promise<boolean> {
    const lookup = { from: this.#draftName, localField: '_id', foreignField: '_id', as: 'kept' };
    const pipeline = [{ $project: { _id: 1 } }, { $lookup: lookup }, { $match: { kept: [] } }, { $limit: 1 }];
    const lost = db.collection(this.context.place.collection).aggregate(pipeline).toArray();
    return lost.then(({ length }) => length > 0);
  }

  /** How many rows a patch has, if one will do. It will not if someone else has added or removed documents. */
  async #patchRows(db: Db): Promise<number | undefined> {
    const patch = await this.context.readPatch?.();
    if (!patch || !this.#replaces) return patch?.rows.length;
    const documents = await db.collection(this.context.place.collection).estimatedDocumentCount();
    return documents === patch.rowsBefore ? patch.rows.length : undefined;
  }

  async #writePatch(draft: Draft): Promise<void> {
    const { rows = [], rowsBefore = 0 } = (await this.context.readPatch?.()) ?? {};
    for (let at = 0; at < rows.length; at += BATCH_ROWS)
      await this.#insert(draft, rowsBefore + at, rows.slice(at, at + BATCH_ROWS));
  }

  /** A failure that ends the job removes the draft at once, since a private sandbox does not live to sweep it. */
  async #withDatabase<Result>(action: (db: Db) => Promise<Result>): Promise<Result> {
    this.context.signal.throwIfAborted();
    try {
      return await withServer(this.context, ({ primary }) => action(primary));
    } catch (error) {
      if (error instanceof InputError && !this.context.signal.aborted)
        await this.discard().catch(() => 'The leader tries again.');
      throw error;
    }
  }

  /** An `_id` cannot be an array, so the parts of a key become fields, under the headings of their columns. */
  #idOf(key: Key, number: number): Value {
    if (!this.#hasKeys) return number;
    if (!Array.isArray(key)) return valueOfKey(key);
    return Object.fromEntries(key.map((part, at) => [this.context.table.columns[at], valueOfKey(part)]));
  }

  #insert({ uuid }: Draft, from: number, rows: Row[]): Promise<void> {
    // MongoDB's mapReduce stores every JavaScript number as a double.
    const onlyDoubles = this.#producer.out !== undefined;
    return this.#withDatabase(async (db) => {
      const documents = rows.map(
        ({ key, value }, at): Document => ({
          _id: toDriver(this.#idOf(key, from + at), onlyDoubles),
          value: toDriver(value, onlyDoubles),
        }),
      );
      try {
        // Without this option, the driver would put a new ObjectId in place of an `_id` that is null.
        await db.collection(this.#draftName).insertMany(documents, { ordered: false, forceServerObjectId: true });
      } catch (error) {
        this.#checkInsertError(error);
      }
      // An insert that comes after the draft has been dropped makes a new collection, with no error.
      await this.#checkDraft(db, uuid);
    });
  }

  /** Returns only if every document that was refused is there already. */
  #checkInsertError(error: unknown): void {
    const refused = (cause: string): InputError =>
      new InputError(`${this.context.place.name} cannot take a row: ${cause}`);
    if (
      error instanceof RangeError ||
      error instanceof MongoInvalidArgumentError ||
      BSON.BSONError.isBSONError(error)
    ) {
      throw refused(`${error.message}. A document is at most 16 MB, and its names have no null character.`);
    }
    const faults = error instanceof MongoBulkWriteError ? [error.writeErrors].flat() : [];
    if (faults.length === 0 || (error as MongoBulkWriteError).result.getWriteConcernError()) throw error;
    const fault = faults.find(({ code }) => code !== CODES.duplicateKey);
    if (fault) throw Object.assign(error as Error, { code: fault.code, message: fault.errmsg });
  }

  async #checkDraft(db: Db, uuid: string): Promise<void> {
    if ((await findCollection(db, this.#draftName))?.uuid === uuid) return;
    const { name } = this.context.place;
    throw new InputError(`The draft of ${name}, ${this.#draftName}, was dropped by someone else. Run the job again.`);
  }

  async #rename(db: Db, uuid: string): Promise<void> {
    const { place } = this.context;
    const draft = db.collection(this.#draftName);
    const target = await findTarget(db, place);
    const listed = target ? await db.collection(place.collection).listIndexes().toArray() : [];
    const indexes = listed.filter(({ name, clustered }) => name !== '_id_' && !clustered);
    if (indexes.length > 0) await db.command({ createIndexes: this.#draftName, indexes });
    await this.#checkDraft(db, uuid);
    this.context.signal.throwIfAborted();
    await draft.rename(place.collection, { dropTarget: target !== undefined });
  }

  /** Merging sets `value` and leaves a document's other fields, except in the outputs of `mongoMapReduce`, as on the server. */
  async #merge(db: Db): Promise<void> {
    const { place, signal } = this.context;
    if (!(await findTarget(db, place))) await createIfMissing(db, place.collection, markedOptions());
    const keepsFields = this.#producer.out === undefined;
    // The server's own `merge` would set `_id` too, which fails where an equal id has another type, as 5 and 5n do.
    const update = [{ [keepsFields ? '$set' : '$project']: { value: '$$new.value' } }];
    const whenMatched = !keepsFields && place.mode === 'merge' ? 'replace' : update;
    const draft = db.collection(this.#draftName);
    signal.throwIfAborted();
    await draft
      .aggregate([{ $match: { _id: { $ne: null } } }, { $merge: { into: place.collection, whenMatched } }])
      .toArray();
    // The server's merge refuses this one id.
    const nullId: Document = { _id: null };
    const last = await draft.findOne(nullId, EXACT_TYPES);
    if (!last) return;
    const target = db.collection(place.collection);
    if (!keepsFields) await target.replaceOne(nullId, last, { upsert: true });
    else await target.updateOne(nullId, { $set: { value: last.value } }, { upsert: true });
  }
}

async function createIfMissing(db: Db, name: string, options: Document): Promise<void> {
  await db.createCollection(name, { ...options, ignoreUndefined: true }).catch((error) => {
    if (!hasCode(error, CODES.namespaceExists)) throw error;
  });
}

async function dropIfThere(db: Db, name: string): Promise<void> {
  await db.dropCollection(name).catch((error) => {
    if (!hasCode(error, CODES.namespaceNotFound)) throw error;
  });
}
