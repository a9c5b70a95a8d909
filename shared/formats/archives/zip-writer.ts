// Writes the records of a zip file whose entries are deflated as they are made, a piece at a time.
import { constants, crc32, deflateRawSync } from 'node:zlib';

/** An entry so far. `offset` is where it starts in the file. */
export interface WrittenEntry {
  path: string;
  offset: number;
  checksum: number;
  packedBytes: number;
  bytes: number;
}

/** The entries so far, of which the last is open, and the length of the file. It is plain data, so it can be copied. */
export interface ZipState {
  entries: WrittenEntry[];
  length: number;
}

const VERSION = 20;
/** Says that an entry's sizes and checksum follow its data. */
const SIZES_FOLLOW = 8;
const DEFLATED = 8;
/** 1 January 1980, so that the same rows always give the same file. */
const FIRST_DAY = 0x21;
const LAST_DEFLATE_BLOCK = Buffer.from([3, 0]);

function fields(width: 2 | 4, ...values: number[]): Buffer {
  const bytes = Buffer.alloc(width * values.length);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, index * width, width);
  return bytes;
}

const signature = (kind: string): Buffer => Buffer.from(`PK${kind}`);
const sizesOf = ({ checksum, packedBytes, bytes }: WrittenEntry): Buffer => fields(4, checksum, packedBytes, bytes);
const headerOf = (entry: WrittenEntry): Buffer[] => [
  fields(2, VERSION, SIZES_FOLLOW, DEFLATED, 0, FIRST_DAY),
  sizesOf(entry),
  fields(2, entry.path.length, 0),
];

/** Goes on from a copy of `state`. Paths must be ASCII, and the file and each entry smaller than 4 GB. */
export class ZipWriter {
  readonly state: ZipState;
  private readonly pieces: Buffer[] = [];

  constructor(state: ZipState = { entries: [], length: 0 }) {
    this.state = structuredClone(state);
  }

  /** Ends the open entry, and starts another. */
  begin(path: string): void {
    this.endEntry();
    const entry = { path, offset: this.state.length, checksum: 0, packedBytes: 0, bytes: 0 };
    this.state.entries.push(entry);
    this.add(signature('\x03\x04'), ...headerOf(entry), Buffer.from(path));
  }

  append(text: string): void {
    if (text === '') return;
    const entry = this.state.entries.at(-1) as WrittenEntry;
    const bytes = Buffer.from(text);
    // A flushed piece ends on a whole byte, so pieces that were deflated apart join into one stream.
    const packed = deflateRawSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH, level: constants.Z_BEST_SPEED });
    entry.checksum = crc32(bytes, entry.checksum);
    entry.bytes += bytes.length;
    entry.packedBytes += packed.length;
    this.add(packed);
  }

  finish(): void {
    this.endEntry();
    const { entries, length: start } = this.state;
    for (const entry of entries) {
      const place = [fields(2, 0, 0, 0), fields(4, 0, entry.offset), Buffer.from(entry.path)];
      this.add(signature('\x01\x02'), fields(2, VERSION), ...headerOf(entry), ...place);
    }
    const directory = [fields(2, 0, 0, entries.length, entries.length), fields(4, this.state.length - start, start)];
    this.add(signature('\x05\x06'), ...directory, fields(2, 0));
  }

  /** The bytes that this writer has added. */
  written(): Buffer {
    return Buffer.concat(this.pieces);
  }

  private endEntry(): void {
    const entry = this.state.entries.at(-1);
    if (!entry) return;
    entry.packedBytes += LAST_DEFLATE_BLOCK.length;
    this.add(LAST_DEFLATE_BLOCK, signature('\x07\x08'), sizesOf(entry));
  }

  private add(...pieces: Buffer[]): void {
    for (const piece of pieces) this.state.length += piece.length;
    this.pieces.push(...pieces);
  }
}
