import { ByteWriter } from '../rows/bytes.ts';
import type { Key } from '../rows/data.ts';
import { type StoredKey, writeKey } from '../rows/key-codec.ts';
import { codeAt } from '../rows/string-codec.ts';
import { FREE_TAG, KeyTable, QUEUE_KEYS, SHORT_BYTES } from './key-table.ts';

/**
 * A table of emitted keys, which it holds in their stored form. Most are *simple*: short strings in Latin-1. Those are
 * looked up by their characters, a byte each, and are put in stored form only if they are new.
 */
export class KeyIds extends KeyTable {
  queued = 0;
  /** What `addQueued` gave each key. */
  readonly queuedIds = new Int32Array(QUEUE_KEYS);
  /** Made anew for each queue, since storing a young string in an old array costs a note to the garbage collector. */
  private queuedKeys = new Array<string>(QUEUE_KEYS);
  /** Three words and a tag for each queued key, and then for the key in hand. */
  private readonly words = new Int32Array(QUEUE_KEYS * 4 + 4);
  private readonly stored = new ByteWriter();

  /** Returns the key's id, as `add` does. */
  addKey(key: Key | StoredKey): number {
    if (typeof key === 'string' && this.spell(key)) return this.addSpelt(key, this.queued << 2);
    const { stored } = this;
    stored.length = 0;
    writeKey(stored, key);
    return this.idOf(stored.view, 0, stored.length);
  }

  /** Takes only a simple key, and returns whether it was one. The queue must not be full. */
  enqueue(key: Key | StoredKey): boolean {
    if (typeof key !== 'string' || !this.spell(key)) return false;
    this.queuedKeys[this.queued++] = key;
    return true;
  }

  /** Adds the queued keys in turn, but waits for memory only once for them all. */
  addQueued(): void {
    const { queued, queuedKeys, queuedIds } = this;
    this.fetch(this.words, queued);
    for (let key = 0; key < queued; key++) queuedIds[key] = this.addSpelt(queuedKeys[key], key << 2);
    this.queued = 0;
    this.queuedKeys = new Array<string>(QUEUE_KEYS);
  }

  /** Writes a key's words after those of the queue, if it is simple. */
  private spell(key: string): boolean {
    const { length } = key;
    if (length > SHORT_BYTES) return false;
    let a = 0;
    let b = 0;
    let c = 0;
    for (let i = 0; i < length; i++) {
      const code = codeAt(key, i);
      if (code > 0xff) return false;
      a = (a << 8) | (b >>> 24);
      b = (b << 8) | (c >>> 24);
      c = (c << 8) | code;
    }
    const { words } = this;
    const at = this.queued << 2;
    words[at] = a;
    words[at | 1] = b;
    words[at | 2] = c;
    words[at | 3] = FREE_TAG + length;
    return true;
  }

  private addSpelt(key: string, at: number): number {
    const { words } = this;
    const found = this.find(words[at], words[at | 1], words[at | 2], words[at | 3]);
    return found >= 0 ? found : this.addNew(key, at, ~found);
  }

  private addNew(key: string, at: number, slot: number): number {
    const { words } = this;
    writeKey(this.keys, key);
    return this.insert(slot, words[at], words[at | 1], words[at | 2], words[at | 3]);
  }
}
