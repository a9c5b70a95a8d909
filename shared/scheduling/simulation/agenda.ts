import TinyQueue from 'tinyqueue';

interface Entry {
  atMs: number;
  order: number;
  action: () => void;
}

/** Virtual time, and what is to happen. Things due at one moment happen in the order they were added. */
export class Agenda {
  nowMs = 0;
  readonly #entries = new TinyQueue<Entry>([], (a, b) => a.atMs - b.atMs || a.order - b.order);
  #added = 0;

  at(atMs: number, action: () => void): void {
    if (Number.isFinite(atMs)) this.#entries.push({ atMs: Math.max(atMs, this.nowMs), order: this.#added++, action });
  }

  after(ms: number, action: () => void): void {
    this.at(this.nowMs + ms, action);
  }

  /** Moves on to the next thing and does it. Returns false if there is none. */
  step(): boolean {
    const next = this.#entries.pop();
    if (!next) return false;
    this.nowMs = next.atMs;
    next.action();
    return true;
  }
}
