import { ByteWriter } from '../../columns/bytes.ts';
import { KeyTable } from '../../columns/key-table.ts';
import { byteWindow, marksFor, WINDOW_BYTES } from '../../formats/text/byte-window.ts';
import { type Found, handOn, LONG_WIDTH, SHORT_WIDTH, TokenTable, WIDTHS } from './token-table.ts';
import { createTokenWindow, type TakeQueue, type TokenWindow, type TooLong } from './token-window.ts';

/** Counts are 32-bit, and a token takes two bytes with its separator. */
const MAX_BYTES_COUNTED = 2 ** 31;
/** These are shares of a counter's memory. The rest is left for the window's queues. */
const TABLES_SHARE = 3 / 4;
const LONGEST_SHARE = 1 / 8;

let sharedWindow: TokenWindow | undefined;
/** The counter whose tokens are in the window. */
let windowUser: TokenCounter | undefined;

/** Counts the runs of bytes between separators in UTF-8 text, and hands them on whenever its memory is full. */
export class TokenCounter {
  private readonly window: TokenWindow;
  /** 1 for each byte that a token may hold. */
  private readonly marks: Uint8Array;
  /** Each of the window's queues has its own table, since a lookup in one large table would wait for main memory. */
  private readonly tables = new Map<number, TokenTable>();
  private tableBytes = 0;
  /** Entries that no table took, by width. They wait until the window has been counted, since `found` may feed another counter. */
  private readonly refused = { [SHORT_WIDTH]: new ByteWriter(), [LONG_WIDTH]: new ByteWriter() };
  /** The tokens that are too long for the window's queues. */
  private readonly longest = new KeyTable();
  private readonly longestCounts: number[] = [];
  private bytesCounted = 0;

  /** `separators` are ASCII characters. A token may be `found` several times, and its counts then add up. */
  constructor(
    separators: string,
    private readonly memoryBytes: number,
    private readonly found: Found,
  ) {
    this.marks = marksFor(separators, 0);
    sharedWindow ??= createTokenWindow();
    this.window = sharedWindow;
  }

  /** Returns how many tokens there were. No token goes on from one call to the next. */
  add(bytes: Buffer): number {
    const { window, marks } = this;
    let tokens = 0;
    for (let from = 0; from < bytes.length; ) {
      if (windowUser !== this) this.takeWindow();
      let to = Math.min(from + WINDOW_BYTES, bytes.length);
      while (to > from && to < bytes.length && marks[bytes[to - 1]]) to--;
      if (to > from) {
        tokens += window.count(byteWindow().load(bytes, from, to, marks), this.takeQueue, this.countLongest);
      } else {
        while (to < bytes.length && marks[bytes[to]]) to++;
        this.countLongest(bytes, from, to);
        tokens++;
      }
      this.bytesCounted += to - from;
      from = to;
      if (this.refused[SHORT_WIDTH].length + this.refused[LONG_WIDTH].length > 0) this.makeRoom();
      if (this.longest.bytesHeld > this.memoryBytes * LONGEST_SHARE) this.handOnLongest();
      if (this.bytesCounted > MAX_BYTES_COUNTED) this.flush();
    }
    return tokens;
  }

  flush(): void {
    // A short text ends here with no table yet, and needs none.
    if (windowUser === this) this.leaveWindow(this.offer);
    for (const table of this.tables.values()) table.drain(this.found);
    this.tables.clear();
    this.tableBytes = 0;
    this.bytesCounted = 0;
    this.makeRoom();
    this.handOnLongest();
  }

  private readonly takeQueue: TakeQueue = (queue, entries, width) => {
    if (!this.tables.has(queue)) this.tables.set(queue, new TokenTable(width));
    this.offer(queue, entries, width);
  };

  private readonly offer: TakeQueue = (queue, entries, width) => {
    const table = this.tables.get(queue);
    let taken = 0;
    if (table) {
      const before = table.bytesHeld;
      taken = table.add(entries, this.memoryBytes * TABLES_SHARE - this.tableBytes);
      this.tableBytes += table.bytesHeld - before;
    }
    const refused = this.refused[width];
    refused.length += entries.copy(refused.reserve(entries.length - taken), refused.length, taken);
  };

  private makeRoom(): void {
    for (const table of this.tables.values()) if (table.isFull) table.drain(this.found);
    for (const width of WIDTHS) {
      const refused = this.refused[width];
      for (let at = 0; at < refused.length; ) {
        const entries = refused.bytes.subarray(at, refused.length);
        at = refused.length;
        handOn(entries, width, this.found);
      }
      refused.length = 0;
    }
  }

  private readonly countLongest: TooLong = (bytes, start, end) => {
    const id = this.longest.add(bytes, start, end);
    this.longestCounts[id] = (this.longestCounts[id] ?? 0) + 1;
  };

  private takeWindow(): void {
    windowUser?.leaveWindow(windowUser.takeQueue);
    windowUser = this;
  }

  private leaveWindow(take: TakeQueue): void {
    this.window.empty(take);
    windowUser = undefined;
  }

  private handOnLongest(): void {
    const { longest, found } = this;
    for (let id = 0; id < longest.size; id++) found(longest.text(id), this.longestCounts[id]);
    longest.clear();
    this.longestCounts.length = 0;
  }
}
