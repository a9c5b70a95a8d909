// Makes the joined rows of two tables by copying their stored fields, so that no cell is decoded.
import { ByteWriter } from '../../columns/bytes.ts';
import { type FieldList, StoredFields } from '../../columns/stored-fields.ts';
import { StoredValue, ValueTag, writeValue } from '../../columns/value-codec.ts';
import type { Side } from './join.ts';

/** Some neighbouring fields of one side. `prefix` goes before the name of the first. */
interface Copy {
  isLeft: boolean;
  from: number;
  to: number;
  prefix: ByteWriter | undefined;
}

/** How to join records that have the names `left` and `right` into one that has `names`. */
interface Plan extends Record<Side | 'names', readonly string[]> {
  copies: Copy[];
}

function stored(value: unknown, out = new ByteWriter(), into = new StoredValue()): StoredValue {
  out.length = 0;
  writeValue(out, value);
  return into.pointAt(out, 0, out.length);
}

const blanks = (names: readonly string[]): StoredValue => stored(Object.fromEntries(names.map((name) => [name, null])));

/**
 * A joined row has the left columns and then the right ones, with `null` for a side that has no match. A left column gives
 * way to a right one of the same name, and becomes `left.NAME`. That way round, since only the right side's columns are all
 * known before the first row is made.
 */
export class JoinedRows {
  /** The right side's columns, except those that both sides are joined on under one name. */
  private readonly rightNames: ReadonlySet<string>;
  private readonly noRight: StoredValue;
  private noLeft: StoredValue | undefined;
  private readonly left = { bytes: new ByteWriter(), value: new StoredValue() };
  /** Rows with a match and rows without come in any order, so each kind has its own layout. */
  private readonly matched = new Layout();
  private readonly unmatched = new Layout();
  private readonly out = new ByteWriter();
  private readonly row = new StoredValue();

  constructor(
    on: Record<Side, readonly string[]>,
    private readonly namesOf: (side: Side) => readonly string[],
  ) {
    const isShared = (name: string): boolean => on.left.some((left, at) => left === name && on.right[at] === name);
    this.rightNames = new Set(namesOf('right').filter((name) => !isShared(name)));
    this.noRight = blanks([...this.rightNames]);
  }

  /** See `Pair`. The row is valid until the next call. */
  pair(givenLeft: unknown, givenRight: StoredValue | undefined): StoredValue {
    const { out } = this;
    const left = this.storedLeft(givenLeft);
    const right = givenRight ?? this.noRight;
    const layout = givenLeft === undefined || !givenRight ? this.unmatched : this.matched;
    out.length = 0;
    out.byte(ValueTag.object);
    const leftFields = layout.left.of(left);
    const rightFields = layout.right.of(right);
    const { copies, names } = layout.planFor(leftFields, rightFields, this.rightNames);
    for (const { isLeft, from, to, prefix } of copies) {
      const { starts } = isLeft ? leftFields : rightFields;
      if (prefix) out.append(prefix.view, 0, prefix.length);
      out.append((isLeft ? left : right).view, starts[from], starts[to]);
    }
    out.byte(ValueTag.end);
    this.row.names = names;
    return this.row.pointAt(out, 0, out.length);
  }

  private storedLeft(left: unknown): StoredValue {
    if (left instanceof StoredValue) return left;
    if (left !== undefined) return stored(left, this.left.bytes, this.left.value);
    this.noLeft ??= blanks(this.namesOf('left'));
    return this.noLeft;
  }
}

/** Where the fields of a joined row come from. It is worked out again only when the names of a side change. */
class Layout {
  readonly left = new StoredFields();
  readonly right = new StoredFields();
  private plan: Plan | undefined = undefined;

  planFor({ names: left }: FieldList, { names: right }: FieldList, taken: ReadonlySet<string>): Plan {
    if (this.plan?.left !== left || this.plan.right !== right) this.plan = planOf(left, right, taken);
    return this.plan;
  }
}

function planOf(left: readonly string[], right: readonly string[], taken: ReadonlySet<string>): Plan {
  const fields = new Map<string, Copy>();
  for (const [from, name] of left.entries()) {
    let free = name;
    while (taken.has(free) || fields.has(free) || (free !== name && left.includes(free))) free = `left.${free}`;
    fields.set(free, { isLeft: true, from, to: from + 1, prefix: prefixOf(free.slice(0, free.length - name.length)) });
  }
  // A column that both sides are joined on keeps its place, and has the right side's cell.
  for (const [from, name] of right.entries())
    fields.set(name, { isLeft: false, from, to: from + 1, prefix: undefined });
  const copies: Copy[] = [];
  for (const field of fields.values()) {
    const last = copies.at(-1);
    if (last?.isLeft === field.isLeft && last.to === field.from && !field.prefix) last.to++;
    else copies.push(field);
  }
  return { left, right, names: [...fields.keys()], copies };
}

function prefixOf(text: string): ByteWriter | undefined {
  if (text === '') return undefined;
  const prefix = new ByteWriter();
  prefix.utf8(text);
  return prefix;
}
