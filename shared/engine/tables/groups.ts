import { compareBytes } from '../rows/bytes.ts';
import type { Value } from '../rows/data.ts';
import { keyEnd, StoredKey } from '../rows/key-codec.ts';
import { readValue } from '../rows/value-codec.ts';
import type { Combiner } from '../step.ts';
import type { Merger } from './merger.ts';

/** Reads merged rows a key at a time. A secondary key, which follows the key, is passed over. */
export class Groups {
  readonly key = new StoredKey();

  constructor(private readonly merger: Merger) {}

  /** Takes the key of the merger's current row, which must exist. */
  open(): void {
    const { bytes, keyStart } = this.merger.top;
    this.key.length = 0;
    this.key.append(bytes, keyStart, keyEnd(bytes, keyStart));
  }

  hasValue(): boolean {
    const { done, bytes, keyStart, valueStart } = this.merger.top;
    const { key } = this;
    const end = Math.min(keyStart + key.length, valueStart);
    return !done && compareBytes(bytes, keyStart, end, key.bytes, 0, key.length) === 0;
  }

  nextValue(): Value {
    const value = readValue(this.merger.top.atValue());
    this.merger.advance();
    return value;
  }

  /** Merges all of the key's values, which are partial results. */
  combine(combiner: Combiner): unknown {
    let partial: unknown = this.nextValue();
    while (this.hasValue()) partial = combiner.merge(partial, this.nextValue());
    return partial;
  }
}
