import { ByteWriter } from '../../columns/bytes.ts';
import { type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { FREE_TAG, KeyTable, LONG, packBytes, QUEUE_KEYS, SHORT_BYTES } from '../../columns/key-table.ts';
import { codeAt } from '../../columns/string-codec.ts';
import type { Key } from '../../model/data.ts';

import type { GroupKeys } from './hash-aggregate.ts';

const QUEUE_BYTES = 1 << 14;

/** Stands for all the keys that have been queued. */
export const QUEUED = Symbol('queued keys');

/**
 * A table of emitted keys, which it holds in their stored form. Most are *simple*: short strings in Latin-1. Those are
 * looked up by their characters, a byte each, and are put in stored form only if they are new.
 */
export class EmittedKeys extends KeyTable implements GroupKeys<Key | StoredKey | typeof QUEUED> {
  queued = 0;
  /** Three words and a tag for each queued key. */
  private readonly words = new Int32Array(QUEUE_KEYS * 4);
  /** The simple keys. The array is made anew for each queue, since storing a new string in an old array costs a write barrier. */
  private texts = new Array<string>(QUEUE_KEYS);
  /** The other keys: key `n` is `bounds[2n]` to `bounds[2n + 1]` of the first `storedBytes` of `stored`. */
  private readonly stored = new ByteWriter();
  private readonly bounds = new Int32Array(QUEUE_KEYS * 2);
  private storedBytes = 0;

  get isQueueFull(): boolean {
    return this.queued === QUEUE_KEYS || this.storedBytes > QUEUE_BYTES;
  }

  /** Takes either all the queued keys or a single key. For a single key, the queue must be empty. */
  assign(key: Key | StoredKey | typeof QUEUED, groups: Int32Array): number {
    if (key === QUEUED) return this.assignQueued(groups);
    const isSimple = typeof key === 'string' && this.packText(key);
    if (!isSimple) this.packStored(key);
    groups[0] = this.addPacked(0, isSimple ? key : undefined);
    return 1;
  }

  enqueue(key: Key | StoredKey): void {
    if (typeof key === 'string' && this.packText(key)) this.texts[this.queued] = key;
    else this.storedBytes = this.packStored(key);
    this.queued++;
  }

  /** Prefetches the slots of all the queued keys, and then adds them in order. */
  private assignQueued(groups: Int32Array): number {
    const { queued, texts } = this;
    this.prefetch(this.words, queued);
    if (this.storedBytes > 0) this.prefetchLong(queued);
    for (let key = 0; key < queued; key++) groups[key] = this.addPacked(key, texts[key]);
    this.queued = 0;
    this.storedBytes = 0;
    this.texts = new Array<string>(QUEUE_KEYS);
    return queued;
  }

  /** Writes a simple key's words after those of the queue. Returns false if the key is not simple. */
  private packText(key: string): boolean {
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

  /** Writes the words of a key that is not simple, from its stored form. Returns where that ends in `stored`. */
  private packStored(key: Key | StoredKey): number {
    const { stored, storedBytes, bounds, queued } = this;
    stored.length = storedBytes;
    writeKey(stored, key);
    packBytes(this.words, queued << 2, stored.view, storedBytes, stored.length);
    bounds[queued * 2] = storedBytes;
    bounds[queued * 2 + 1] = stored.length;
    return stored.length;
  }

  private addPacked(key: number, text: string | undefined): number {
    const { words, bounds } = this;
    const at = key << 2;
    if (words[at | 3] === LONG) return this.idOfLong(words[at], this.stored.view, bounds[key * 2], bounds[key * 2 + 1]);
    const found = this.find(words[at], words[at | 1], words[at | 2], words[at | 3]);
    return found >= 0 ? found : this.addNew(key, text, ~found);
  }

  private addNew(key: number, text: string | undefined, slot: number): number {
    const { words, bounds } = this;
    if (text === undefined) this.keys.append(this.stored.view, bounds[key * 2], bounds[key * 2 + 1]);
    else writeKey(this.keys, text);
    const at = key << 2;
    return this.insert(slot, words[at], words[at | 1], words[at | 2], words[at | 3]);
  }
}
