import { ByteWriter } from '../../columns/bytes.ts';
import { type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { widened } from '../../columns/key-table.ts';
import type { Key } from '../../model/data.ts';
import { Tally } from './tallies.ts';
import type { TallyAccumulator } from './tally-accumulator.ts';

/**
 * Emits the tallies of some accumulators under the keys of their groups. It first notes all the keys, since going through
 * the values one group at a time would wait for main memory at each.
 */
export class TallyEmitter {
  /** Key `group` is `starts[group]` to `starts[group + 1]` of `keys`. */
  private readonly keys = new ByteWriter();
  private starts = new Int32Array(2);
  private readonly key = new ByteWriter();

  constructor(
    private readonly accumulators: readonly TallyAccumulator[],
    private readonly emit: (key: StoredKey, tally: Tally) => void,
  ) {}

  /** Takes the groups in order. With the last of `groupCount`, it emits. */
  add(group: number, key: Key | StoredKey, groupCount: number): void {
    if (this.accumulators.length === 0) return;
    if (this.starts.length <= groupCount) this.starts = widened(this.starts, groupCount + 1);
    writeKey(this.keys, key);
    this.starts[group + 1] = this.keys.length;
    if (group === groupCount - 1) this.emitAll();
  }

  private emitAll(): void {
    const { keys, starts, key, emit } = this;
    for (const [column, accumulator] of this.accumulators.entries()) {
      accumulator.visitAll(column, (group, value, count) => {
        key.length = 0;
        key.append(keys.view, starts[group], starts[group + 1]);
        emit(key, new Tally(value, count));
      });
    }
    keys.release();
  }
}
