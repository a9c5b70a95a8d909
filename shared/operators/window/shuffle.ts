// How a step with windows lays out its shuffle. It emits keys of the form `[time, ...parts]`. A fixed window's rows go under
// `[window, ...parts]`. A session's go under `parts`, with the time as their secondary key.
import { ByteReader, ByteWriter } from '../../columns/bytes.ts';
import { plainKey, readKey, writeKey } from '../../columns/key-codec.ts';
import { detached } from '../../columns/value-codec.ts';
import type { Combiner } from '../../model/combiner.ts';
import type { Key } from '../../model/data.ts';
import type { Liveness } from '../../model/liveness.ts';
import { KeyGroups } from '../../shuffle/key-groups.ts';
import type { Merger } from '../../shuffle/merger.ts';
import { Tally } from '../aggregate/tallies.ts';
import type { Outlet } from '../user-code/outlet.ts';
import type { Windows } from './windows.ts';

/** Sends each row to the shuffle under every window that holds it. */
export function intoWindows(windows: Windows, shuffle: Outlet): Outlet {
  const stored = new ByteWriter();
  return (key = null, value) => {
    const [time, ...parts] = plainKey(key) as [number, ...Key[]];
    if (windows.gap) {
      stored.length = 0;
      writeKey(stored, parts);
      writeKey(stored, time);
      shuffle(stored, value);
      return;
    }
    const last = windows.paneOf(time);
    // A combiner may change a value that it is given.
    for (let window = last - windows.panes + 1; window < last; window++)
      shuffle([window, ...parts], value instanceof Tally ? value : detached(value));
    shuffle([last, ...parts], value);
  };
}

/** Reads merged rows a window of one key at a time. */
export interface WindowGroups extends KeyGroups {
  /** The key without its window, and the window's bounds. A session's end is final only once its values are read. */
  readonly parts: Key[];
  readonly start: number;
  readonly end: number;
}

export const windowGroups = (windows: Windows, ...rest: [Merger, Liveness, boolean]): WindowGroups =>
  windows.gap ? new SessionGroups(windows.gap, rest[0], rest[1]) : new FixedGroups(windows, ...rest);

class FixedGroups extends KeyGroups implements WindowGroups {
  parts: Key[] = [];
  start = 0;
  end = 0;

  constructor(
    private readonly windows: Windows,
    ...rest: [Merger, Liveness, boolean]
  ) {
    super(...rest);
  }

  override open(): void {
    super.open();
    const [window, ...parts] = plainKey(this.key) as [number, ...Key[]];
    this.parts = parts;
    this.start = this.windows.startOf(window);
    this.end = this.windows.startOf(window + this.windows.panes);
  }
}

export class SessionGroups extends KeyGroups implements WindowGroups {
  start = 0;
  end = 0;
  private readonly afterTime = new ByteReader();

  constructor(
    private readonly gap: number,
    merger: Merger,
    liveness: Liveness,
  ) {
    super(merger, liveness, true);
  }

  get parts(): Key[] {
    return plainKey(this.key) as Key[];
  }

  override open(): void {
    super.open();
    this.start = this.readTime();
    this.end = this.start + this.gap;
  }

  override skipValue(): void {
    super.skipValue();
    if (!this.hasValue) return;
    const time = this.readTime();
    this.hasValue = time < this.end;
    if (this.hasValue) this.end = time + this.gap;
  }

  /** The key that follows the next value's time. Only a sorted combiner's rows have one. */
  override secondaryKey(): Key {
    return readKey(this.afterTime);
  }

  /** Merges all the session's partial results, in the order of their times. */
  override combine(combiner: Combiner): unknown {
    let partial: unknown = this.nextValue();
    while (this.hasValue) partial = combiner.merge(partial, this.nextValue());
    return partial;
  }

  private readTime(): number {
    const { bytes, keyStart } = this.merger.top;
    return readKey(this.afterTime.seek(bytes, keyStart + this.key.length)) as number;
  }
}
