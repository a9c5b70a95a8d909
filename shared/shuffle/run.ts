import { BlockCursor } from '../columns/block-cursor.ts';
import { ByteWriter } from '../columns/bytes.ts';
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

const INDEXED_KEY_BYTES = 128;
const SHORT_ROW_BYTES = 0x80;

export const hasWholeKey = (block: Block): boolean => block.key.length < INDEXED_KEY_BYTES * 2;

export const indexOf = (run: Run): Extent | undefined =>
  run.indexBytes === undefined ? undefined : { name: `${run.name}/index`, size: run.indexBytes };

/** `index` is the content of `indexOf(run)`. */
export function blocksOf(run: Run, index: Buffer | undefined): Block[] {
  if (!index) return [{ name: run.name, size: run.bytes, row: 0, key: '' }];
  return (JSON.parse(index.toString()) as Omit<Block, 'name'>[]).map((block) => ({ ...block, name: run.name }));
}

export function readBlocks(io: BlobIo, run: Run): Block[] {
  const index = indexOf(run);
  return blocksOf(run, index && readWhole(io, index));
}

export class RunWriter {
  readonly block = new ByteWriter(4096);
  private readonly index: Omit<Block, 'name'>[] = [];
  /** Where the block's next row goes. */
  private used = 0;
  private readonly longRow = new ByteWriter();
  private rows = 0;
  private bytes = 0;
  private blobs = 0;
  private firstRow = 0;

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

  /** It leaves room for two lengths of one byte each, which is what most rows need. */
  get keyStart(): number {
    return this.used + 2;
  }

  end(valueStart: number): void {
    const { block, used, keyStart } = this;
    if (block.length - keyStart >= SHORT_ROW_BYTES) this.moveLongRow(valueStart);
    else {
      block.view.setUint16(used, ((valueStart - keyStart) << 8) | (block.length - valueStart));
      this.endRow();
    }
  }

  /** Returns nothing if no row was added. */
  finish(): Run | undefined {
    this.block.length = this.used;
    if (this.used > 0) this.endBlock();
    if (this.rows === 0) return undefined;
    const run: Run = { name: this.name, rows: this.rows, bytes: this.bytes };
    if (this.index.length > 1) {
      run.indexBytes = writeWhole(this.io, `${this.name}/index`, Buffer.from(JSON.stringify(this.index))).size;
    }
    return run;
  }

  private moveLongRow(valueStart: number): void {
    const { block, longRow, keyStart } = this;
    longRow.length = 0;
    longRow.append(block.view, keyStart, block.length);
    this.add(longRow.view, 0, valueStart - keyStart, longRow.length);
  }

  private endRow(): void {
    this.rows++;
    this.used = this.block.length;
    if (this.used >= this.blockBytes) this.endBlock();
  }

  private endBlock(): void {
    const bytes = this.block.written();
    const first = new BlockCursor(bytes);
    first.next();
    const end = Math.min(keyEnd(bytes, first.keyStart), first.keyStart + INDEXED_KEY_BYTES);
    const key = bytes.toString('hex', first.keyStart, end);
    this.index.push({ firstBlob: this.blobs, size: bytes.length, row: this.firstRow, key });
    writeWhole(this.io, this.name, bytes, this.blobs);
    this.blobs += Math.ceil(bytes.length / MAX_BLOB_BYTES);
    this.bytes += bytes.length;
    this.firstRow = this.rows;
    this.used = 0;
  }
}
