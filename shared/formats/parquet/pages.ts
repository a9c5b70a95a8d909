import { crc32 } from 'node:zlib';
import { parquetHeader } from 'hyparquet/src/column.js';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import type { ColumnMetaData, DataReader, PageHeader, SchemaTree } from 'hyparquet/src/types.js';
import type { Decompress } from './codecs.ts';
import { decodeValues, isTexts, type PageValues, textsOf } from './page-values.ts';
import { type ValueText, valueTextOf } from './value-text.ts';

const HEADER_BYTES = { usual: 1 << 10, most: 1 << 24 };
/** About what a decoded value takes beside the bytes of its page, in levels, numbers and positions. */
const BYTES_A_VALUE = 8;

/** What the columns of one file share. */
export interface PageSource {
  /** Gives bytes of the file, which are valid until the next call. It throws if they lie outside the file. */
  read(from: number, to: number): Buffer;
  decompress: Decompress;
  /** Counts the bytes of the pages that are held, and throws if they would not fit in memory. */
  hold(bytes: number): void;
  /** Takes memory that nobody uses any longer. */
  discard(bytes: Uint8Array): void;
}

/** A decoded page. It has an *entry* for each value, and for each null or empty list in place of one. */
export interface Page {
  entries: number;
  /** The levels of each entry. An array is empty if the column has no such levels. */
  repetition: Uint8Array;
  definition: Uint8Array;
  values: PageValues;
  /** For each entry, its place in `values`, or -1. Left out if that is the entry's own number. */
  places?: Int32Array;
}

/** Reads the pages of one column chunk in order, and holds one at a time. */
export class Pages {
  readonly text: ValueText;
  private readonly mostDefinition: number;
  private readonly mostRepetition: number;
  private position: number;
  private entriesLeft: number;
  private dictionary: PageValues | undefined;
  private dictionarySize = 0;
  private heldBytes = { dictionary: 0, page: 0 };
  private buffers: Uint8Array[] = [];

  /** `path` leads from a top-level column to this one. */
  constructor(
    private readonly source: PageSource,
    private readonly path: readonly SchemaTree[],
    private readonly chunk: ColumnMetaData,
    private readonly fileBytes: number,
  ) {
    const kinds = path.map(({ element }) => element.repetition_type);
    this.mostDefinition = kinds.filter((kind) => kind !== 'REQUIRED').length;
    this.mostRepetition = kinds.filter((kind) => kind === 'REPEATED').length;
    this.text = valueTextOf(path[path.length - 1].element);
    const { data_page_offset: data, dictionary_page_offset: dictionary } = chunk;
    this.position = Number(dictionary && (dictionary < data || !data) ? dictionary : data);
    this.entriesLeft = Number(chunk.num_values);
  }

  get hasMore(): boolean {
    return this.entriesLeft > 0;
  }

  /** Reads the next page. If it has no more than `unwanted` entries, this passes over it and gives only their number. */
  next(unwanted = 0): Page | number {
    this.releasePage();
    for (;;) {
      if (!this.hasMore) throw new Error('a column has fewer values than the file has rows');
      const { header, start } = this.readHeader();
      const { dictionary_page_header: dictionary, data_page_header: first, data_page_header_v2: second } = header;
      if (dictionary && !this.dictionary) this.readDictionary(header, start, dictionary.num_values);
      const entries = (first ?? second)?.num_values;
      if (entries === undefined) continue;
      if (!(entries >= 0 && entries <= this.entriesLeft)) throw new Error('a page has more values than its column');
      this.entriesLeft -= entries;
      return entries <= unwanted ? entries : this.readPage(header, start, entries);
    }
  }

  close(): void {
    this.releasePage();
    this.hold('dictionary', 0);
  }

  /** A header does not say how long it is, and its statistics may hold long values. */
  private readHeader(): { header: PageHeader; start: number } {
    const { position, fileBytes } = this;
    for (let length = HEADER_BYTES.usual; ; length *= 16) {
      const reader = readerOf(this.source.read(position, Math.min(position + length, fileBytes)));
      try {
        const header = parquetHeader(reader);
        const start = position + reader.offset;
        if (!(header.compressed_page_size >= 0 && header.uncompressed_page_size >= 0))
          throw new Error('a page has no size');
        this.position = start + header.compressed_page_size;
        return { header, start };
      } catch (error) {
        if (length >= HEADER_BYTES.most || position + length >= fileBytes) throw error;
      }
    }
  }

  private readDictionary(header: PageHeader, start: number, count: number): void {
    this.hold('dictionary', header.uncompressed_page_size + count * BYTES_A_VALUE);
    const bytes = this.source.decompress(this.chunk.codec, this.stored(header, start), header.uncompressed_page_size);
    const values = decodeValues(bytes, count, 'PLAIN', this.element, this.text);
    this.dictionary = isTexts(values) || this.text.units ? values : textsOf(values, this.text);
    this.dictionarySize = count;
  }

  private readPage(header: PageHeader, start: number, entries: number): Page {
    const { uncompressed_page_size: size, data_page_header: first, data_page_header_v2: second } = header;
    this.hold('page', size + entries * BYTES_A_VALUE);
    const unpack = (stored: Buffer, length: number, isPacked = true): Buffer => {
      const bytes = this.source.decompress(isPacked && length > 0 ? this.chunk.codec : 'UNCOMPRESSED', stored, length);
      this.buffers.push(bytes);
      return bytes;
    };
    // The second version of a page keeps its levels out of the compressed part, and their lengths in its header.
    const stored = this.stored(header, start);
    const levels = second ? stored : unpack(stored, size);
    const reader = readerOf(levels);
    const repetition = readLevels(reader, entries, this.mostRepetition, second?.repetition_levels_byte_length);
    const definition = readLevels(reader, entries, this.mostDefinition, second?.definition_levels_byte_length);
    const rest = levels.subarray(reader.offset);
    const bytes = second ? unpack(rest, size - reader.offset, second.is_compressed) : rest;

    let count = definition.length > 0 ? 0 : entries;
    for (let entry = 0; entry < definition.length; entry++) count += Number(definition[entry] === this.mostDefinition);
    const { encoding } = (first ?? second) as NonNullable<typeof first>;
    const codes = encoding.endsWith('_DICTIONARY') ? this.readCodes(bytes, count, entries) : undefined;
    const values = (codes && this.dictionary) || decodeValues(bytes, count, encoding, this.element, this.text);
    const places = count === entries ? codes : (codes ?? new Int32Array(entries));
    // Going backwards spreads the codes over the entries in place.
    for (let entry = entries - 1; places && entry >= count; entry--) {
      places[entry] = definition[entry] === this.mostDefinition ? (codes ? codes[--count] : --count) : -1;
    }
    if (!codes && places) for (let entry = 0; entry < count; entry++) places[entry] = entry;
    if (places) this.buffers.push(new Uint8Array(places.buffer));
    return { entries, repetition, definition, values, places };
  }

  /** Reads `count` places in the dictionary, into an array with room for every entry. */
  private readCodes(bytes: Buffer, count: number, entries: number): Int32Array {
    const codes = new Int32Array(entries);
    const reader = { ...readerOf(bytes), offset: 1 };
    if (count > 0 && bytes[0] > 0) readRleBitPackedHybrid(reader, bytes[0], codes.subarray(0, count), 0);
    const known = this.dictionarySize;
    for (let value = 0; value < count; value++) {
      if (codes[value] >>> 0 >= known) throw new Error('a value is not in its dictionary');
    }
    return codes;
  }

  private stored({ compressed_page_size: length, crc }: PageHeader, start: number): Buffer {
    this.source.hold(length);
    this.source.hold(-length);
    const bytes = this.source.read(start, start + length);
    if (crc !== undefined && length > 0 && crc32(bytes) !== crc >>> 0)
      throw new Error("a page's checksum does not match");
    return bytes;
  }

  private get element(): SchemaTree['element'] {
    return this.path[this.path.length - 1].element;
  }

  private hold(what: 'dictionary' | 'page', bytes: number): void {
    if (!(bytes >= 0)) throw new Error('a page has no size');
    this.source.hold(bytes - this.heldBytes[what]);
    this.heldBytes[what] = bytes;
  }

  private releasePage(): void {
    for (const buffer of this.buffers.splice(0)) this.source.discard(buffer);
    this.hold('page', 0);
  }
}

const readerOf = (bytes: Buffer): DataReader => ({
  view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
  offset: 0,
});

/** Without `length`, the levels start with it. */
function readLevels(reader: DataReader, entries: number, most: number, length?: number): Uint8Array {
  const levels = new Uint8Array(most > 0 ? entries : 0);
  if (most > 0) readRleBitPackedHybrid(reader, 32 - Math.clz32(most), levels, length);
  else reader.offset += length ?? 0;
  return levels;
}
