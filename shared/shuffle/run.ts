import { BlockCursor } from '../columns/block-cursor.ts';
import { ByteWriter, MOST_VARINT_BYTES } from '../columns/bytes.ts';
import { keyEnd } from '../columns/key-codec.ts';
import type { Run } from '../model/run.ts';
import { type BlobIo, readWhole, writeWhole } from '../store/blob-io.ts';
import type { Extent } from '../store/extent.ts';
import { MAX_BLOB_BYTES } from '../store/store.ts';

export interface Block extends Extent {
  /** The number of its first row in the run. */
  row: number;
  /** The start of its first key, in hex. It never reaches into a secondary key, so a cut here never separates the rows of one key. */
  key: string;
}

/** A run as a part of a concatenation. `size` is its bytes, and `row` and `key` are those of its first block. */
export interface Part extends Pick<Block, 'size' | 'row' | 'key'> {
  run: Run;
  /** Its index, if that has been read and is worth keeping. */
  entries?: IndexEntry[];
}

/** Concatenations may hold others, so a large run's index is a tree, of which a reader opens only what it needs. */
export type IndexEntry = Block | Part;

export const isPart = (entry: IndexEntry): entry is Part => 'run' in entry;

const INDEXED_KEY_BYTES = 128;
const SHORT_ROW_BYTES = 0x80;
/** The lengths of a short row's key and value take one byte each. */
const SHORT_HEADER_BYTES = 2;
/** Only a long row makes a block as large as this. */
const LONG_BLOCK_BYTES = 1 << 20;

const varintBytes = (value: number): number => Math.ceil((32 - Math.clz32(value | 1)) / 7);

/** A key as an index holds it. */
export const indexedKey = (bytes: Buffer, start: number, end: number): string =>
  bytes.toString('hex', start, Math.min(end, start + INDEXED_KEY_BYTES));

export const hasWholeKey = (block: Block): boolean => block.key.length < INDEXED_KEY_BYTES * 2;

export const indexOf = (run: Run): Extent | undefined =>
  run.indexBytes === undefined ? undefined : { name: `${run.name}/index`, size: run.indexBytes };

/** The runs as parts whose first keys are not known. Each counts its rows from 0. */
export const partsOf = (runs: readonly Run[]): Part[] => runs.map((run) => ({ run, size: run.bytes, row: 0, key: '' }));

/** The same, but each counts its rows on from those before it. */
export function partsEndToEnd(runs: readonly Run[]): Part[] {
  let rows = 0;
  return partsOf(runs).map((part) => {
    rows += part.run.rows;
    return { ...part, row: rows - part.run.rows };
  });
}

/** `index` is the content of `indexOf(part.run)`. The entries' rows count on from the part's. */
export function entriesOf({ run, row, key }: Part, index: Buffer | undefined): IndexEntry[] {
  if (!index) return [{ name: run.name, size: run.bytes, row, key }];
  const entries: IndexEntry[] = JSON.parse(index.toString());
  for (const entry of entries) {
    entry.row += row;
    if (!isPart(entry)) entry.name ??= run.name;
  }
  return entries;
}

export function readEntries(io: BlobIo, part: Part): IndexEntry[] {
  const index = indexOf(part.run);
  return part.entries ?? entriesOf(part, index && readWhole(io, index));
}

/** All of a run's blocks. Use it only for a run that is known to be small. */
export function readBlocks(io: BlobIo, run: Run): Block[] {
  const blocksIn = (entry: IndexEntry): Block[] => (isPart(entry) ? readEntries(io, entry).flatMap(blocksIn) : [entry]);
  return partsOf([run]).flatMap(blocksIn);
}

/** The runs, and all those that they are made of. */
export const withParts = (io: BlobIo, runs: readonly Run[]): Run[] =>
  partsOf(runs).flatMap((part) => [part.run, ...(part.run.parts ? withParts(io, runsIn(readEntries(io, part))) : [])]);

export const runsIn = (entries: readonly IndexEntry[]): Run[] => entries.filter(isPart).map(({ run }) => run);

/** Lays runs end to end by writing only an index. Sorted runs must follow each other in key order. */
export function concatenate(io: BlobIo, name: string, runs: readonly Run[]): Run {
  let rows = 0;
  const parts = partsOf(runs).map((part): Part => {
    const [first] = readEntries(io, part);
    const key = isPart(first) || first.key !== '' ? first.key : firstKeyOf(readWhole(io, first));
    const { shape: _, ...run } = part.run;
    rows += run.rows;
    return { run, size: run.bytes, row: rows - run.rows, key };
  });
  const bytes = runs.reduce((sum, run) => sum + run.bytes, 0);
  const longBlock = Math.max(...runs.map((run) => run.longBlock ?? 0));
  const indexBytes = writeIndex(io, name, parts);
  return { name, rows, bytes, indexBytes, parts: parts.length, ...(longBlock > 0 && { longBlock }) };
}

export const writeIndex = (io: BlobIo, name: string, entries: object[]): number =>
  writeWhole(io, `${name}/index`, Buffer.from(JSON.stringify(entries))).size;

export function firstKeyOf(block: Buffer): string {
  const first = new BlockCursor(block);
  first.next();
  return indexedKey(block, first.keyStart, keyEnd(block, first.keyStart));
}

export class RunWriter {
  readonly block = new ByteWriter(4096);
  private readonly index: Omit<Block, 'name'>[] = [];
  /** Where the block's next row goes. */
  private used = 0;
  private rows = 0;
  private bytes = 0;
  private blobs = 0;
  private firstRow = 0;
  private longBlock = 0;
  /** What the lengths of the latest row took. The next mostly needs the same, so that much room is left for it. */
  private headerBytes = SHORT_HEADER_BYTES;

  constructor(
    private readonly io: BlobIo,
    private readonly name: string,
    private readonly blockBytes: number,
  ) {}

  /** The key is `start` to `middle` of a `ByteWriter`'s view, and the value `middle` to `end`. */
  add(view: DataView, start: number, middle: number, end: number): void {
    const { block } = this;
    if (end - start < SHORT_ROW_BYTES) {
      this.begin().append(view, start, end);
      this.end(this.keyStart + middle - start);
      return;
    }
    block.length = this.used;
    block.varint(middle - start);
    block.varint(end - middle);
    block.append(view, start, end);
    this.endRow();
  }

  /** To spare the copy that `add` makes, write a row to this, from `keyStart`, and then call `end`. */
  begin(): ByteWriter {
    this.block.length = this.keyStart;
    return this.block;
  }

  get keyStart(): number {
    return this.used + this.headerBytes;
  }

  end(valueStart: number): void {
    const { block, used, keyStart } = this;
    if (block.length - keyStart >= SHORT_ROW_BYTES || this.headerBytes > SHORT_HEADER_BYTES) this.endAnyRow(valueStart);
    else {
      block.view.setUint16(used, ((valueStart - keyStart) << 8) | (block.length - valueStart));
      this.endRow();
    }
  }

  /** Makes the next row start a block. */
  cut(): void {
    this.block.length = this.used;
    if (this.used > 0) this.endBlock();
  }

  /** Returns nothing if no row was added. */
  finish(): Run | undefined {
    this.cut();
    if (this.rows === 0) return undefined;
    const run: Run = { name: this.name, rows: this.rows, bytes: this.bytes };
    if (this.longBlock > 0) run.longBlock = this.longBlock;
    if (this.index.length > 1) run.indexBytes = writeIndex(this.io, this.name, this.index);
    return run;
  }

  /** Moves the row if its lengths need other room than was left. */
  private endAnyRow(valueStart: number): void {
    const { block, keyStart } = this;
    const keyBytes = valueStart - keyStart;
    const valueBytes = block.length - valueStart;
    this.headerBytes = varintBytes(keyBytes) + varintBytes(valueBytes);
    const start = this.keyStart;
    // The buffer must not grow while the lengths are written, since it would then keep only what is before them.
    const bytes = block.reserve(2 * MOST_VARINT_BYTES);
    if (start !== keyStart) bytes.copyWithin(start, keyStart, block.length);
    block.length = this.used;
    block.varint(keyBytes);
    block.varint(valueBytes);
    block.length = start + keyBytes + valueBytes;
    this.endRow();
  }

  private endRow(): void {
    this.rows++;
    this.used = this.block.length;
    if (this.used >= this.blockBytes) this.endBlock();
  }

  private endBlock(): void {
    const bytes = this.block.written();
    this.index.push({ firstBlob: this.blobs, size: bytes.length, row: this.firstRow, key: firstKeyOf(bytes) });
    writeWhole(this.io, this.name, bytes, this.blobs);
    this.blobs += Math.ceil(bytes.length / MAX_BLOB_BYTES);
    this.bytes += bytes.length;
    this.firstRow = this.rows;
    this.used = 0;
    if (bytes.length < LONG_BLOCK_BYTES) return;
    this.longBlock = Math.max(this.longBlock, bytes.length);
    this.block.free();
  }
}
