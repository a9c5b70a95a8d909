import { ByteReader, ByteWriter, compareBytes } from '../columns/bytes.ts';
import { keyEnd, readKey, type StoredKey } from '../columns/key-codec.ts';
import type { Combiner, ReadSortKey } from '../model/combiner.ts';
import type { Key, Value } from '../model/data.ts';
import type { Liveness } from '../model/liveness.ts';
import type { Merger } from './merger.ts';

/** Reads merged rows a key at a time. A secondary key, which follows the key, is passed over. */
export class KeyGroups {
  readonly key: StoredKey = new ByteWriter();
  /** Whether the merger's current row is the key's. */
  hasValue = false;
  private readonly reader = new ByteReader();
  private readonly kept = new ByteWriter();

  constructor(
    protected readonly merger: Merger,
    private readonly liveness: Liveness,
    private readonly hasSecondaryKeys = false,
  ) {}

  /** Takes the key of the merger's current row, which must exist. */
  open(): void {
    const { bytes, view, keyStart, valueStart } = this.merger.top;
    this.key.length = 0;
    this.key.append(view, keyStart, this.hasSecondaryKeys ? keyEnd(bytes, keyStart) : valueStart);
    this.hasValue = true;
  }

  nextValue(): Value {
    const value = this.merger.top.value();
    this.skipValue();
    return value;
  }

  skipValue(): void {
    this.liveness.beat();
    this.merger.advance();
    this.hasValue = this.merger.repeats || (this.hasSecondaryKeys && this.startsWithKey());
  }

  private startsWithKey(): boolean {
    const { done, view, keyStart, valueStart } = this.merger.top;
    const { key } = this;
    const end = Math.min(keyStart + key.length, valueStart);
    return !done && compareBytes(view, keyStart, end, key.view, 0, key.length) === 0;
  }

  /** The key's values, which are read as they are asked for, and so only once. */
  values(): Iterable<Value> {
    return new Values(this);
  }

  /** The secondary key of the next value. */
  secondaryKey(): Key {
    const { bytes, keyStart } = this.merger.top;
    return readKey(this.reader.seek(bytes, keyStart + this.key.length));
  }

  /** Copies the secondary key of the next value, for `readKeptKey`. */
  keepSecondaryKey(): void {
    const { view, keyStart, valueStart } = this.merger.top;
    this.kept.length = 0;
    this.kept.append(view, keyStart + this.key.length, valueStart);
  }

  readonly readKeptKey: ReadSortKey = (part) => {
    const { bytes } = this.kept;
    let at = part === undefined ? 0 : 1;
    for (let passed = 0; passed < (part ?? 0); passed++) at = keyEnd(bytes, at);
    return readKey(this.reader.seek(bytes, at));
  };

  /** Merges the next value, which is a partial result, with all that have the same key and secondary key. */
  combine(combiner: Combiner): unknown {
    let partial: unknown = this.nextValue();
    while (this.merger.repeats) partial = combiner.merge(partial, this.nextValue());
    return partial;
  }
}

class Values implements Iterable<Value> {
  readonly #groups: KeyGroups;
  #begun = false;

  constructor(groups: KeyGroups) {
    this.#groups = groups;
  }

  [Symbol.iterator](): Iterator<Value> {
    if (this.#begun) {
      throw new TypeError('The values of a key can be gone through only once. Keep them first: [...values].');
    }
    this.#begun = true;
    const groups = this.#groups;
    return {
      next: () => (groups.hasValue ? { done: false, value: groups.nextValue() } : { done: true, value: undefined }),
    };
  }
}

// Without these, `return values.length` would give `undefined`, and drop every key without a word.
for (const name of ['length', '0', 'reduce', 'map', 'filter', 'forEach', 'join', 'slice', 'sort']) {
  Object.defineProperty(Values.prototype, name, {
    get(): never {
      throw new TypeError('The values of a key are not an array. Loop over them, or make one: [...values].');
    },
  });
}
