import { KeyTable } from './key-table.ts';
import { type Found, handOn, LONG_WIDTH, SHORT_WIDTH } from './token-table.ts';
import { TokenTables } from './token-tables.ts';
import { createTokenWindow, type TokenWindow, WINDOW_BYTES } from './token-window.ts';

/** Counts are 32-bit, and a token takes two bytes with its separator. */
const MAX_BYTES_COUNTED = 2 ** 31;

/** With fewer tokens than this for each distinct one, the tables only slow them on their way. */
const TOKENS_WORTH_A_TABLE = 1.2;
/** The tables are then passed by for this many times as many tokens, before they are tried again. */
const BYPASS_FACTOR = 16;

let sharedWindow: TokenWindow | undefined;
/** The counter whose tokens are in the window's cache. */
let windowUser: TokenCounter | undefined;

/** Counts the runs of bytes between separators in UTF-8 text, and hands them on whenever its memory is full. */
export class TokenCounter {
  private readonly window: TokenWindow;
  private readonly short: TokenTables;
  private readonly long: TokenTables;
  private readonly longest = new KeyTable();
  private readonly longestCounts: number[] = [];
  private bytesCounted = 0;
  /** Tokens since the tables were last drained. While it is negative, they are passed by. */
  private tabled = 0;

  /** `separators` are ASCII characters. A token may be `found` several times, and its counts then add up. */
  constructor(
    private readonly separators: string,
    private readonly memoryBytes: number,
    private readonly found: Found,
  ) {
    sharedWindow ??= createTokenWindow();
    this.window = sharedWindow;
    this.short = new TokenTables(SHORT_WIDTH, memoryBytes);
    this.long = new TokenTables(LONG_WIDTH, memoryBytes);
  }

  /** Returns how many tokens there were. No token goes on from one call to the next. */
  add(bytes: Buffer): number {
    const { window } = this;
    let tokens = 0;
    for (let from = 0; from < bytes.length; ) {
      if (windowUser !== this) this.takeWindow();
      let to = Math.min(from + WINDOW_BYTES, bytes.length);
      while (to > from && to < bytes.length && window.isTokenByte(bytes[to - 1])) to--;
      let counted = 1;
      if (to > from) {
        counted = window.count(bytes, from, to, this.countLongest);
        if (this.tabled < 0) this.handOnPassed();
        else this.takePassed();
      } else {
        while (to < bytes.length && window.isTokenByte(bytes[to])) to++;
        this.countLongest(bytes, from, to);
      }
      tokens += counted;
      this.tabled += counted;
      this.bytesCounted += to - from;
      from = to;
      if (this.bytesCounted > MAX_BYTES_COUNTED) this.flush();
      else if (this.isFull()) {
        const distinct = this.drain();
        this.tabled = this.tabled < distinct * TOKENS_WORTH_A_TABLE ? -distinct * BYPASS_FACTOR : 0;
      }
    }
    return tokens;
  }

  flush(): void {
    this.drain();
    this.bytesCounted = 0;
  }

  private readonly countLongest = (bytes: Buffer, start: number, end: number): void => {
    const id = this.longest.add(bytes, start, end);
    this.longestCounts[id] = (this.longestCounts[id] ?? 0) + 1;
  };

  private takeWindow(): void {
    windowUser?.leaveWindow();
    this.window.separateAt(this.separators);
    windowUser = this;
  }

  private leaveWindow(): void {
    for (let more = true; more; this.takePassed()) more = this.window.evict();
    windowUser = undefined;
  }

  private takePassed(): void {
    this.short.add(this.window.short);
    this.long.add(this.window.long);
  }

  private handOnPassed(): void {
    // Copies, since what is found may go on to another counter, which would use the window.
    const [shorts, longs] = [this.window.short, this.window.long].map(({ view, from, to }) => ({
      view: new DataView(view.buffer.slice(from, to)),
      from: 0,
      to: to - from,
    }));
    handOn(shorts, SHORT_WIDTH, this.found);
    handOn(longs, LONG_WIDTH, this.found);
  }

  /** Whether the tables would pass their memory by growing again, which they do by doubling. */
  private isFull(): boolean {
    const { short, long, longest, memoryBytes } = this;
    const room = memoryBytes - short.bytesHeld - long.bytesHeld - longest.bytesHeld;
    const growth = short.growthBytes + long.growthBytes;
    // Draining leaves the others their room, so the longest tokens always have a share of their own.
    return (growth > 0 && growth > room) || (room < 0 && longest.bytesHeld > memoryBytes / 8);
  }

  /** Returns how many tokens the tables held. */
  private drain(): number {
    // First, or another counter that is given what is found would send the window's tokens to half-drained tables.
    if (windowUser === this) this.leaveWindow();
    const { longest, found } = this;
    const distinct = this.short.drain(found) + this.long.drain(found) + longest.size;
    for (let id = 0; id < longest.size; id++) found(longest.text(id), this.longestCounts[id]);
    longest.clear();
    this.longestCounts.length = 0;
    return distinct;
  }
}
