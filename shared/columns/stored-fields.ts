// Reads the fields of stored objects without decoding them. Every view is a `ByteWriter`'s.
import type { Value } from '../model/data.ts';
import { ByteReader } from './bytes.ts';
import { ExpectedBytes } from './expected-bytes.ts';
import { widened } from './key-table.ts';
import { findColumn } from './names.ts';
import { readName, storedStringEnd } from './string-codec.ts';
import { StoredValue, skipValue, ValueTag, valueAt } from './value-codec.ts';

/** The fields of a stored object. */
export interface FieldList {
  /** This array never changes, so objects that share it have the same names. */
  readonly names: readonly string[];
  /** Field `n`, with its name, is `starts[n]` to `starts[n + 1]`. */
  readonly starts: Int32Array;
}

/** A stored object whose maker has noted where its fields are. */
export class StoredRecord extends StoredValue implements FieldList {
  declare names: readonly string[];
  readonly starts: Int32Array;

  constructor(names: readonly string[]) {
    super();
    this.starts = new Int32Array(names.length + 1);
    this.names = names;
  }

  /** The value of the column that `findColumn` finds for a name. */
  field(name: string): Value | undefined {
    const place = findColumn(this.names, name);
    return place < 0 ? undefined : valueAt(this.bytes, storedStringEnd(this.view, this.starts[place]));
  }
}

/** Finds the fields of one stored object after another. */
export class StoredFields implements FieldList {
  names: readonly string[] = [];
  starts = new Int32Array(2);
  private readonly known = new ExpectedBytes<string>();
  private readonly reader = new ByteReader();

  of(object: StoredValue): FieldList {
    return object instanceof StoredRecord ? object : this.read(object.bytes, object.view, object.start);
  }

  /** `start` is where the object's tag is. `bytes` and `view` are the same memory. */
  read(bytes: Buffer, view: DataView, start: number): FieldList {
    const { known } = this;
    let place = 0;
    let at = start + 1;
    let hasNewName = false;
    for (; bytes[at] !== ValueTag.end; place++) {
      this.starts[place] = at;
      const nameEnd = known.endAt(place, view, at);
      if (nameEnd === 0) hasNewName = true;
      at = nameEnd || this.learn(place, bytes, view, at);
      at = bytes[at] === ValueTag.string ? storedStringEnd(view, at + 1) : this.valueEnd(bytes, at);
    }
    this.starts[place] = at;
    if (hasNewName || place < known.items.length) {
      known.cut(place);
      this.names = known.items.slice();
    }
    return this;
  }

  /** Takes a name in place of the known ones from here on, and returns where it ends. */
  private learn(place: number, bytes: Buffer, view: DataView, at: number): number {
    this.known.cut(place);
    if (place + 1 === this.starts.length) this.starts = widened(this.starts, place * 2 + 2);
    const name = readName(this.reader.seek(bytes, at));
    this.known.add(name, view, at, this.reader.at);
    return this.reader.at;
  }

  private valueEnd(bytes: Buffer, start: number): number {
    skipValue(this.reader.seek(bytes, start));
    return this.reader.at;
  }
}
