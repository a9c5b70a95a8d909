import { BATCH_ENTRIES, copyEntry, type Entries, type Found, hashAll, PART_BITS, TokenTable } from './token-table.ts';

/** A table of this size still stays near the processor, beside the window's cache. */
const NEAR_BYTES = 1 << 18;
const PARTS = 1 << PART_BITS;
const QUEUES_SHARE = 1 / 14;
const LINE_BYTES = 64;

/**
 * Counts of any number of tokens of one width. A lookup in a large table would wait for main memory, so once there are
 * many, they are parted by hash among small tables. Each has a queue of entries, which it takes in when that is full.
 */
export class TokenTables {
  private tables: TokenTable[];
  /** All the queues, and how many bytes each holds. Only once the tokens are parted. */
  private queues: DataView | undefined = undefined;
  private readonly queued = new Int32Array(PARTS);
  private readonly queueBytes: number;

  constructor(
    private readonly width: number,
    memoryBytes: number,
  ) {
    this.tables = [new TokenTable(width)];
    // An odd number of lines keeps the queues' ends from competing for the same places in the processor's cache.
    this.queueBytes = (((memoryBytes * QUEUES_SHARE) / PARTS / LINE_BYTES) | 1) * LINE_BYTES;
  }

  get bytesHeld(): number {
    return this.tables.reduce((sum, table) => sum + table.bytesHeld, this.queues ? PARTS * this.queueBytes : 0);
  }

  /** What the tables would grow by if all the queued tokens were new. */
  get growthBytes(): number {
    return this.tables.reduce(
      (sum, table, part) => sum + (table.lacksRoomFor(this.queued[part] + this.batchBytes) ? table.bytesHeld : 0),
      0,
    );
  }

  add(entries: Entries): void {
    const { queues, batchBytes } = this;
    if (queues) {
      const { view, from, to } = entries;
      for (let at = from; at < to; ) at = this.enqueue(queues, view, at, Math.min(at + batchBytes, to));
      return;
    }
    const [table] = this.tables;
    table.add(entries);
    if (table.bytesHeld <= NEAR_BYTES) return;
    this.queues = new DataView(new ArrayBuffer(PARTS * this.queueBytes));
    this.tables = Array.from({ length: PARTS }, () => new TokenTable(this.width));
    this.add(table.entries);
  }

  /** Hands on every token and forgets it. Returns how many there were. */
  drain(found: Found): number {
    let tokens = 0;
    for (const [part, table] of this.tables.entries()) {
      if (this.queues) this.takeQueue(this.queues, part);
      tokens += table.size;
      table.drain(found);
    }
    return tokens;
  }

  private get batchBytes(): number {
    return BATCH_ENTRIES * this.width;
  }

  /** Returns where it stopped, which is before `to` if it had to empty a queue. */
  private enqueue(queues: DataView, entries: DataView, from: number, to: number): number {
    const { queued, queueBytes, width } = this;
    const hashes = hashAll(entries, from, to, width);
    const shift = 32 - PART_BITS;
    for (let at = from, n = 0; at < to; at = (at + width) | 0, n++) {
      const part = hashes[n] >>> shift;
      const bytes = queued[part];
      if (bytes === queueBytes) {
        this.takeQueue(queues, part);
        return at;
      }
      copyEntry(entries, at, queues, (Math.imul(part, queueBytes) + bytes) | 0, width);
      queued[part] = bytes + width;
    }
    return to;
  }

  private takeQueue(view: DataView, part: number): void {
    const from = part * this.queueBytes;
    const table = this.tables[part];
    if (this.queued[part] * 16 > table.bytesHeld) table.fetch();
    table.add({ view, from, to: from + this.queued[part] });
    this.queued[part] = 0;
  }
}
