import { ByteWriter } from '../../columns/bytes.ts';
import { KeyTable } from '../../columns/key-table.ts';
import { toJson } from '../../columns/text.ts';
import type { Value } from '../../model/data.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk } from '../../model/input-options.ts';
import type { Fields } from '../csv/batches.ts';
import { isBlank, LF, nextLineStart } from '../text/lines.ts';
import { HOLE, JsonOutline } from './outline.ts';
import { jsonField, parseJson } from './parse.ts';

/** `null` is also for a field that is absent. `true`, `false`, an object or an array is the text of its JSON. */
export type JsonKind = 'null' | 'number' | 'text';

/** Which of a line's values a field is. One that is not a single value is `parsed` from the whole line. */
type Place = number | 'absent' | 'parsed';

const MOST_OUTLINE_BYTES = 1 << 20;
const [QUOTE, SMALL_N, NINE] = Buffer.from('"n9');

/**
 * Some fields of each line of JSON Lines as byte ranges, with numbers as they are written. It is a batch of one row.
 *
 * Lines with one outline are all JSON or all not, and have each field in the same place. So `JSON.parse` and
 * `jsonField` see only the first of them.
 */
export class JsonFields implements Fields {
  bytes: Buffer;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly kinds: JsonKind[];
  readonly width: number;
  readonly size = 1;
  line = 0;
  /** The chunk and a line end, and then those fields of the line in hand that had to be decoded. */
  private readonly source = new ByteWriter();
  private chunkBytes = 0;
  private lineStart = 0;
  private nextStart = 0;
  private readonly outline = new JsonOutline();
  private readonly outlines = new KeyTable();
  /** By outline, and then by field. */
  private readonly places: (Place[] | undefined)[] = [];

  /** `names` are as for `jsonField`. */
  constructor(private readonly names: readonly string[]) {
    this.bytes = this.source.bytes;
    this.width = names.length;
    this.starts = new Int32Array(names.length);
    this.ends = new Int32Array(names.length);
    this.kinds = names.map(() => 'null');
  }

  /** Moves to just before the first line of a chunk. */
  open({ bytes, line }: Chunk): this {
    const { source } = this;
    source.length = 0;
    source.reserve(bytes.length + 1).set(bytes);
    source.bytes[bytes.length] = LF;
    this.chunkBytes = bytes.length;
    this.nextStart = 0;
    this.line = line - 1;
    return this;
  }

  /** False at the end. Throws `BadRecord` for one bad line, and may then be called again. */
  next(): boolean {
    const { source, outline } = this;
    source.length = this.chunkBytes + 1;
    while (this.nextStart < this.chunkBytes) {
      this.line++;
      this.lineStart = this.nextStart;
      this.nextStart = nextLineStart(source.bytes, outline.trace(source, this.lineStart));
      if (outline.text.length === 0 && isBlank(this.text())) continue;
      const places = this.findPlaces();
      for (let field = 0; field < places.length; field++) this.take(field, places[field]);
      this.bytes = source.bytes;
      return true;
    }
    return false;
  }

  /** The line as written, for messages. */
  text(): string {
    const end = Math.min(this.nextStart, this.chunkBytes);
    return this.source.bytes.toString('utf8', this.lineStart, end).replace(/\r?\n$|\r$/, '');
  }

  private findPlaces(): Place[] {
    const { outlines, places } = this;
    const { bytes, length } = this.outline.text;
    if (outlines.keys.length > MOST_OUTLINE_BYTES) {
      outlines.clear();
      places.length = 0;
    }
    const id = outlines.add(bytes, 0, length);
    places[id] ??= this.parsePlaces();
    return places[id];
  }

  private parsePlaces(): Place[] {
    const numbered = this.parseOutline();
    if (typeof numbered !== 'object' || numbered === null) throw new BadRecord('The line is not a JSON object.');
    return this.names.map((name) => {
      const found = jsonField(numbered, name);
      return typeof found === 'number' && found < 0 ? ~found : found === undefined ? 'absent' : 'parsed';
    });
  }

  /** The line with -1, -2 and so on for its values. They are negative so that an array's length is not taken for one. */
  private parseOutline(): unknown {
    let holes = 0;
    const outline = this.outline.text.written().toString();
    try {
      return JSON.parse(outline.replaceAll(String.fromCharCode(HOLE), () => String(~holes++)));
    } catch (error) {
      // The line itself fails too, with a message about what was written.
      parseJson(this.text());
      throw error;
    }
  }

  private take(field: number, place: Place): void {
    if (typeof place === 'number') this.takeValue(field, place);
    else if (place === 'absent') this.set(field, 'null', 0, 0);
    else {
      const value = jsonField(parseJson(this.text()), this.names[field]) as Value;
      this.spell(field, typeof value === 'number' ? 'number' : 'text', toJson(value));
    }
  }

  private takeValue(field: number, place: number): void {
    const { bytes } = this.source;
    const start = this.outline.bounds[place * 2];
    const end = this.outline.bounds[place * 2 + 1];
    if (bytes[start] === SMALL_N) this.set(field, 'null', 0, 0);
    else if (bytes[start] !== QUOTE) this.set(field, bytes[start] <= NINE ? 'number' : 'text', start, end);
    else if (end > 0) this.set(field, 'text', start + 1, end - 1);
    else this.spell(field, 'text', JSON.parse(bytes.toString('utf8', start, -end)));
  }

  private spell(field: number, kind: JsonKind, text: string): void {
    const start = this.source.length;
    this.source.utf8(text);
    this.set(field, kind, start, this.source.length);
  }

  private set(field: number, kind: JsonKind, start: number, end: number): void {
    this.kinds[field] = kind;
    this.starts[field] = start;
    this.ends[field] = end;
  }
}
