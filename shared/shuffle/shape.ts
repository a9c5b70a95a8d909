import { ByteReader } from '../columns/bytes.ts';
import { KeyTag, keyEnd } from '../columns/key-codec.ts';
import { readName } from '../columns/string-codec.ts';
import { atEnd, skipValue, ValueTag, valueAt } from '../columns/value-codec.ts';
import type { Shape } from '../model/run.ts';

/** Objects with more names than this are data keyed by name, not records, and get one column. */
export const MAX_FIELDS = 200;

export class ShapeFinder {
  private keyColumns = 0;
  private readonly fields = new Set<string>();
  /** The names of the latest row. The next mostly has the same, which spares looking them up. */
  private readonly latest: string[] = [];
  private plain = false;
  private total = 0;
  private readonly reader = new ByteReader();

  see(bytes: Buffer, keyStart: number, valueStart: number): void {
    if (bytes[keyStart] === KeyTag.tuple) {
      let parts = 0;
      for (let at = keyStart + 1; bytes[at] !== KeyTag.end; at = keyEnd(bytes, at)) parts++;
      this.keyColumns = Math.max(this.keyColumns, parts);
    } else if (this.keyColumns === 0 && bytes[keyStart] !== KeyTag.null) this.keyColumns = 1;

    const tag = bytes[valueStart];
    this.total += tag <= ValueTag.negative ? (valueAt(bytes, valueStart) as number) : Number.NaN;
    if (tag !== ValueTag.object) this.plain = true;
    else if (this.fields.size <= MAX_FIELDS) this.seeFields(this.reader.seek(bytes, valueStart + 1));
  }

  private seeFields(reader: ByteReader): void {
    const { fields, latest } = this;
    for (let place = 0; !atEnd(reader); place++, skipValue(reader)) {
      const name = readName(reader);
      if (latest[place] === name) continue;
      latest[place] = name;
      fields.add(name);
    }
  }

  /** The shape of the rows seen since it was last taken. */
  take(): Shape {
    const { keyColumns, plain, total } = this;
    const fields = [...this.fields].slice(0, MAX_FIELDS + 1);
    this.keyColumns = 0;
    this.fields.clear();
    this.latest.length = 0;
    this.plain = false;
    this.total = 0;
    return { keyColumns, fields, plain, total: Number.isSafeInteger(total) ? total : undefined };
  }
}

/** The shape of runs laid end to end. */
export function joinShapes(shapes: readonly Shape[]): Shape {
  const total = shapes.reduce((sum, shape) => sum + (shape.total ?? Number.NaN), 0);
  return {
    keyColumns: Math.max(0, ...shapes.map((shape) => shape.keyColumns)),
    fields: [...new Set(shapes.flatMap((shape) => shape.fields))].slice(0, MAX_FIELDS + 1),
    plain: shapes.some((shape) => shape.plain),
    total: Number.isSafeInteger(total) ? total : undefined,
  };
}
