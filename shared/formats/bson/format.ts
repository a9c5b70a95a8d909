import { toJson, toText } from '../../columns/text.ts';
import { type Fields, isPlainObject, type Value } from '../../model/data.ts';
import type { Chunk, InputOptions } from '../../model/input-options.ts';
import type { Format, RecordReader } from '../format.ts';
import { jsonLines } from '../json/format.ts';
import { DocumentReader } from './decode.ts';

/** The documents of a collection. No file is in this format, so nothing cuts it or reads its top. */
export const bson: Format = { ...jsonLines, readRecords: (chunk) => new BsonReader(chunk), batchReader: undefined };

/** The same for a step that reads `csv`, whose `map` is promised text in every column. */
export const bsonAsText: Format = { ...bson, readRecords: (chunk) => new BsonReader(chunk, asTexts) };

const asTexts = (document: Fields): Fields =>
  Object.fromEntries(Object.entries(document).map(([name, value]) => [name, toText(value)]));

class BsonReader implements RecordReader {
  readonly line = 0;
  record: Fields = {};
  private readonly documents: DocumentReader;
  private start = 0;

  constructor(
    private readonly chunk: Chunk,
    private readonly convert = (document: Fields) => document,
  ) {
    this.documents = new DocumentReader(chunk.bytes);
  }

  next(): boolean {
    if (!this.documents.hasMore) return false;
    this.start = this.documents.at;
    this.record = this.convert(this.documents.document());
    return true;
  }

  /** It is decoded again, since a step may have changed the record. */
  text(): string {
    return toJson(new DocumentReader(this.chunk.bytes.subarray(this.start)).document());
  }
}

export function* documentsIn(bytes: Buffer): Generator<Fields> {
  for (const reader = new DocumentReader(bytes); reader.hasMore; ) yield reader.document();
}

/** For a scanner that takes the bytes of a table, and so expects text. */
export const asJsonLines = ({ bytes, file }: Chunk): Chunk => ({
  bytes: Buffer.from(Array.from(documentsIn(bytes), (document) => `${toJson(document)}\n`).join('')),
  file,
  line: 0,
});

const TABLES: readonly InputOptions['records'][] = ['table', 'jsonl', 'csv'];
const NOTHING = Buffer.alloc(0);

/**
 * The chunks in which a step gets some documents. A step that reads text gets each as a small file, named after its id.
 * That file is one line of JSON for `lines`. For the others it is the document's strings, a paragraph each, so that
 * the names of its fields do not count as words.
 */
export function* chunksOf(bytes: Buffer, collection: string, { records }: InputOptions): Generator<Chunk> {
  if (TABLES.includes(records)) {
    yield { bytes, file: collection, line: 0, isBson: true };
    return;
  }
  for (const document of documentsIn(bytes)) {
    const { _id, ...rest } = document;
    const text = records === 'lines' ? toJson(document) : stringsIn(rest).join('\n\n');
    const file = _id === undefined ? collection : `${collection}/${toText(_id)}`;
    yield { bytes: Buffer.from(text && `${text}\n`), file, line: records === 'text' ? 0 : 1, before: () => NOTHING };
  }
}

function stringsIn(value: Value | undefined): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isPlainObject(value) ? Object.values(value).flatMap(stringsIn) : [];
}
