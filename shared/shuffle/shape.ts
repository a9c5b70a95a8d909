import { KeyTag, keyEnd } from '../columns/key-codec.ts';
import { StoredFields } from '../columns/stored-fields.ts';
import { ValueTag, valueAt } from '../columns/value-codec.ts';
import type { Shape } from '../model/run.ts';

/** Objects with more names than this are data keyed by name, not records, and get one column. */
export const MAX_FIELDS = 200;

export class ShapeFinder {
  private keyColumns = 0;
  private readonly fields = new Set<string>();
  /** The latest row's names. The next mostly has the same, which spares looking them up. */
  private latest: readonly string[] | undefined = undefined;
  private plain = false;
  private total = 0;
  private readonly row = new StoredFields();

  /** `bytes` and `view` are the same memory, as those of a `ByteWriter` are. `names` are the value's, if they are known. */
  see(bytes: Buffer, view: DataView, keyStart: number, valueStart: number, names?: readonly string[]): void {
    if (bytes[keyStart] === KeyTag.tuple) {
      let parts = 0;
      for (let at = keyStart + 1; bytes[at] !== KeyTag.end; at = keyEnd(bytes, at)) parts++;
      this.keyColumns = Math.max(this.keyColumns, parts);
    } else if (this.keyColumns === 0 && bytes[keyStart] !== KeyTag.null) this.keyColumns = 1;

    const tag = bytes[valueStart];
    this.total += tag <= ValueTag.negative ? (valueAt(bytes, valueStart) as number) : Number.NaN;
    if (tag !== ValueTag.object) this.plain = true;
    else if (this.fields.size <= MAX_FIELDS) this.seeNames(names ?? this.row.read(bytes, view, valueStart).names);
  }

  private seeNames(names: readonly string[]): void {
    if (names === this.latest) return;
    this.latest = names;
    for (const name of names) this.fields.add(name);
  }

  /** The shape of the rows seen since it was last taken. */
  take(): Shape {
    const { keyColumns, plain, total } = this;
    const fields = [...this.fields].slice(0, MAX_FIELDS + 1);
    this.keyColumns = 0;
    this.fields.clear();
    this.latest = undefined;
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
