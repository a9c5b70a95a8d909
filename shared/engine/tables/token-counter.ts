import { KeyTable } from './key-table.ts';
import { type Found, handOn, TokenTable } from './token-table.ts';
import { createTokenWindow, LONG_WIDTH, SHORT_WIDTH, type TokenWindow, WINDOW_BYTES } from './token-window.ts';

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
  private readonly short = new TokenTable(SHORT_WIDTH);
  private readonly long = new TokenTable(LONG_WIDTH);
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
        const distinct = this.short.size + this.long.size + this.longest.size;
        this.tabled = this.tabled < distinct * TOKENS_WORTH_A_TABLE ? -distinct * BYPASS_FACTOR : 0;
        this.drain();
      }
    }
    return tokens;
  }

  flush(): void {
    if (windowUser === this) this.leaveWindow();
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
    const { short, long } = this.window;
    this.short.add(short.entries, short.length);
    this.long.add(long.entries, long.length);
  }

  private handOnPassed(): void {
    const { short, long } = this.window;
    // Copies, since what is found may go on to another counter, which would use the window.
    const [shorts, longs] = [short, long].map(({ entries, length }) => entries.slice(0, length));
    handOn(shorts, Buffer.from(shorts.buffer), 0, shorts.length, SHORT_WIDTH, this.found);
    handOn(longs, Buffer.from(longs.buffer), 0, longs.length, LONG_WIDTH, this.found);
  }

  /** Whether the tables would pass their memory with what the window may yet pass. A table grows by doubling. */
  private isFull(): boolean {
    const { short, long, longest } = this;
    const growth = (table: TokenTable): number => (table.lacksRoomFor(WINDOW_BYTES / 2) ? table.bytesHeld : 0);
    const more = growth(short) + growth(long) + longest.bytesHeld;
    return more > Math.max(this.memoryBytes - short.bytesHeld - long.bytesHeld, this.memoryBytes / 8);
  }

  private drain(): void {
    this.short.drain(this.found);
    this.long.drain(this.found);
    for (let id = 0; id < this.longest.size; id++) this.found(this.longest.text(id), this.longestCounts[id]);
    this.longest.clear();
    this.longestCounts.length = 0;
  }
}
