interface Entry {
  atMs: number;
  order: number;
  action: () => void;
}

const precedes = (a: Entry, b: Entry): boolean => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/** Virtual time: a binary heap of what is to happen. Things due at one moment happen in the order they were added. */
export class Agenda {
  nowMs = 0;
  readonly #heap: Entry[] = [];
  #added = 0;

  at(atMs: number, action: () => void): void {
    if (!Number.isFinite(atMs)) return;
    const heap = this.#heap;
    const entry = { atMs: Math.max(atMs, this.nowMs), order: this.#added++, action };
    let index = heap.length;
    for (; index > 0 && precedes(entry, heap[(index - 1) >> 1]); index = (index - 1) >> 1) {
      heap[index] = heap[(index - 1) >> 1];
    }
    heap[index] = entry;
  }

  after(ms: number, action: () => void): void {
    this.at(this.nowMs + ms, action);
  }

  /** Moves on to the next thing and does it. Returns false if there is none. */
  step(): boolean {
    const heap = this.#heap;
    const [first] = heap;
    const last = heap.pop();
    if (!last) return false;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (!precedes(heap[child], last)) break;
      heap[index] = heap[child];
      index = child;
    }
    if (heap.length > 0) heap[index] = last;
    this.nowMs = first.atMs;
    first.action();
    return true;
  }
}
