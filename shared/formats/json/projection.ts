import type { ByteView } from '../../columns/bytes.ts';
import { ExpectedBytes } from '../../columns/expected-bytes.ts';
import { KeyTable } from '../../columns/key-table.ts';
import { plainName } from '../../columns/names.ts';
import { colonEnd, itemStart, MALFORMED, OPEN_ARRAY, OPEN_OBJECT, spaceEnd, stringEnd, valueEnd } from './syntax.ts';

/** Stands in place of a field's start if the field is absent. */
export const ABSENT = -1;
/** Stands in place of a field's start if the field is the `length` of an array. Its end then holds that length. */
export const ARRAY_LENGTH = -2;

const MOST_NAME_BYTES = 1 << 20;
const MOST_EXPECTED = { members: 256, bytes: 256 };

/** What is known of a member name that an earlier object had. */
interface Member {
  name: string;
  /** The candidates that a member of this name supplies. */
  candidates: number[];
}

/**
 * Finds some fields of a JSON object or array by the rules of `jsonField`, in one pass that checks the rest and builds
 * nothing. So its memory does not depend on what else a record holds.
 *
 * Each name that is looked for has two *candidates*: the member with exactly that name, and the first member whose name
 * differs only in case or spacing. The part of a field's name before a dot is looked for too.
 */
export class Projection {
  /** For each field, where its value starts and ends after `read`. An end is negated as `valueEnd` does it. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** The fields' names, and then the parts before a dot. */
  private readonly wanted: string[];
  private readonly nested: ({ head: number; inner: Projection } | undefined)[];
  /** Name `n` has its exact candidate at `2n`, and its loose one at `2n + 1`. */
  private readonly candidateStarts: Int32Array;
  private readonly candidateEnds: Int32Array;
  private readonly candidateNames: string[];
  private readonly seen = new KeyTable();
  private members: Member[] = [];
  /**
   * The members of the last object, each with all that was written from the value before it up to its colon. The next object
   * mostly has the same, which spares parsing that and looking the name up.
   */
  private readonly expected = new ExpectedBytes<Member>();
  /** The candidates that each place in an array supplies. */
  private readonly elements = new Map<number, number[]>();

  /** For a record like `{ key, value }`: where those two names are in `wanted`, and the fields to find in its value. */
  private readonly row: { key: number; value: number; inner: Projection } | undefined;

  /**
   * `onName` is called at least once with the name of each member. With `readsRows`, a field that a row of a result lacks
   * is looked for in the row's value.
   */
  constructor(
    fields: readonly string[],
    private readonly onName?: (name: string) => void,
    readsRows = false,
  ) {
    this.starts = new Int32Array(fields.length);
    this.ends = new Int32Array(fields.length);
    this.wanted = [...fields];
    this.nested = fields.map((name) => {
      const dot = name.indexOf('.');
      if (dot <= 0) return undefined;
      return { head: this.wanted.push(name.slice(0, dot)) - 1, inner: new Projection([name.slice(dot + 1)]) };
    });
    this.row = readsRows
      ? {
          key: this.wanted.push('key') - 1,
          value: this.wanted.push('value') - 1,
          inner: new Projection(fields, onName),
        }
      : undefined;
    this.candidateStarts = new Int32Array(this.wanted.length * 2);
    this.candidateEnds = new Int32Array(this.wanted.length * 2);
    this.candidateNames = new Array(this.wanted.length * 2).fill('');
    for (const index of this.wanted.map((name) => Number(plainName(name)))) {
      if (Number.isInteger(index)) this.elements.set(index, this.candidatesFor(String(index)));
    }
  }

  /** Reads the object or array at `start`. Returns its end, or `MALFORMED`, which it also does for any other value. */
  read(source: ByteView, start: number): number {
    const { candidateStarts, candidateEnds, starts, ends } = this;
    for (let candidate = 0; candidate < candidateStarts.length; candidate++) candidateStarts[candidate] = ABSENT;
    const opener = source.view.getUint8(start);
    if (opener !== OPEN_OBJECT && opener !== OPEN_ARRAY) return MALFORMED;
    const end = opener === OPEN_OBJECT ? this.readMembers(source, start) : this.readElements(source.view, start);
    if (end === MALFORMED) return end;
    for (let field = 0; field < starts.length; field++) {
      const isExact = candidateStarts[field * 2] !== ABSENT;
      if (!isExact && this.readNested(source, field)) continue;
      starts[field] = candidateStarts[isExact ? field * 2 : field * 2 + 1];
      ends[field] = candidateEnds[isExact ? field * 2 : field * 2 + 1];
    }
    if (this.row && candidateStarts[this.row.key * 2] !== ABSENT) this.readRowValue(source, this.row);
    return end;
  }

  private readRowValue(source: ByteView, { value, inner }: NonNullable<Projection['row']>): void {
    const { starts, ends } = this;
    const start = this.candidateStarts[value * 2];
    if (start < 0 || source.bytes[start] !== OPEN_OBJECT || !starts.includes(ABSENT)) return;
    inner.read(source, start);
    for (let field = 0; field < starts.length; field++) {
      if (starts[field] !== ABSENT) continue;
      starts[field] = inner.starts[field];
      ends[field] = inner.ends[field];
    }
  }

  private readNested(source: ByteView, field: number): boolean {
    const nested = this.nested[field];
    if (!nested) return false;
    const { head, inner } = nested;
    const exact = this.candidateStarts[head * 2];
    const start = exact === ABSENT ? this.candidateStarts[head * 2 + 1] : exact;
    if (start < 0 || inner.read(source, start) === MALFORMED || inner.starts[0] === ABSENT) return false;
    this.starts[field] = inner.starts[0];
    this.ends[field] = inner.ends[0];
    return true;
  }

  private readMembers(source: ByteView, start: number): number {
    const { view } = source;
    const { expected } = this;
    for (let at = start, place = 0; ; place++) {
      let colon = expected.endAt(place, view, at);
      let member: Member;
      if (colon > 0) member = expected.items[place];
      else {
        const nameStart = itemStart(view, at, place, OPEN_OBJECT);
        if (nameStart <= 0) return 0 - nameStart;
        const nameEnd = Math.abs(stringEnd(view, nameStart));
        colon = colonEnd(view, nameEnd);
        if (colon === MALFORMED) return MALFORMED;
        member = this.memberNamed(source.bytes, nameStart, nameEnd);
        expected.cut(place);
        if (place === expected.items.length && place < MOST_EXPECTED.members && colon - at <= MOST_EXPECTED.bytes)
          expected.add(member, view, at, colon);
      }
      const valueStart = spaceEnd(view, colon);
      const end = valueEnd(view, valueStart);
      if (end === MALFORMED) return MALFORMED;
      if (member.candidates.length > 0) this.supply(member.candidates, member.name, valueStart, end);
      at = Math.abs(end);
    }
  }

  private readElements(view: DataView, start: number): number {
    for (let at = start, place = 0; ; place++) {
      const valueStart = itemStart(view, at, place, OPEN_ARRAY);
      if (valueStart <= 0) {
        const lengths = this.wanted.flatMap((name, index) => (name === 'length' ? index * 2 : []));
        this.supply(lengths, '', ARRAY_LENGTH, place);
        return 0 - valueStart;
      }
      const end = valueEnd(view, valueStart);
      if (end === MALFORMED) return MALFORMED;
      this.supply(this.elements.get(place) ?? [], '', valueStart, end);
      at = Math.abs(end);
    }
  }

  /** If several members have the same name, the last one wins, as in `JSON.parse`. */
  private supply(candidates: readonly number[], name: string, start: number, end: number): void {
    const { candidateStarts, candidateEnds, candidateNames } = this;
    for (let index = 0; index < candidates.length; index++) {
      const candidate = candidates[index];
      if ((candidate & 1) === 1) {
        if (candidateStarts[candidate] !== ABSENT && candidateNames[candidate] !== name) continue;
        candidateNames[candidate] = name;
      }
      candidateStarts[candidate] = start;
      candidateEnds[candidate] = end;
    }
  }

  /** `start` and `end` are those of the name with its quotes. */
  private memberNamed(bytes: Buffer, start: number, end: number): Member {
    const { seen } = this;
    if (seen.bytesHeld > MOST_NAME_BYTES) {
      seen.clear();
      this.members = [];
    }
    const id = seen.add(bytes, start, end);
    if (id === this.members.length) {
      const name: string = JSON.parse(seen.text(id));
      this.onName?.(name);
      this.members.push({ name, candidates: this.candidatesFor(name) });
    }
    return this.members[id];
  }

  private candidatesFor(name: string): number[] {
    return this.wanted.flatMap((wanted, index) =>
      wanted === name ? index * 2 : plainName(wanted) === plainName(name) ? index * 2 + 1 : [],
    );
  }
}
