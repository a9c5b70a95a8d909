// Splits plain CSV rows in bulk: those of one line, with every column, and no quotes but a pair around a whole field.
// `CsvSplitter` is the definition, and takes every other row.
//
// One pass lists the *marks* (delimiters, line endings and quotes) with no branch on any byte. A second walks them.
import { QUOTE } from './csv-splitter.ts';
import { CR, LF, SPACE } from './lines.ts';

export const WINDOW_BYTES = 1 << 14;

export interface CsvWindow {
  /** Takes in up to a window of bytes. */
  load(bytes: Buffer, from: number, delimiter: number, quotes: boolean): void;
  /** Splits up to `most` rows of `width` fields from a row's start in the loaded bytes, and returns how many. */
  split(from: number, width: number, most: number): number;
  /** Positions in the bytes: of the fields of one row after another, and of each row's end. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly rowEnds: Int32Array;
}

/** A thread needs just one. As in a `TokenWindow`, its arrays are regions of one buffer, which is far quicker. */
export function createCsvWindow(): CsvWindow {
  /** For each byte, 4 if it is a mark, and else 0. */
  const MARK_STEPS = 0;
  const TEXT = 0x100;
  /** Each mark is its place in the memory, above its byte. A zero ends them. */
  const MARKS = 0x5000;
  const STARTS = 0x16000;
  const ENDS = 0x27000;
  const ROW_ENDS = 0x38000;
  const [quote, lf, cr, space] = [QUOTE, LF, CR, SPACE];

  const memory = Buffer.alloc(0x49000);
  const view = new DataView(memory.buffer);
  const get = (at: number): number => view.getInt32(at | 0, true);
  const set = (at: number, value: number): void => view.setInt32(at | 0, value | 0, true);
  const region = (at: number): Int32Array => new Int32Array(memory.buffer, at, WINDOW_BYTES);

  /** Adding `origin` to a place in the memory gives its position in the bytes. */
  const loaded = { origin: 0, delimiter: 0, nextMark: MARKS };

  function note(out: number, at: number, byte: number): number {
    set(out, (at << 8) | byte);
    return (out + view.getUint8(MARK_STEPS + byte)) | 0;
  }

  function findMarks(textEnd: number): void {
    let out = MARKS;
    for (let at = TEXT; at < textEnd; at = (at + 4) | 0) {
      const quad = get(at);
      out = note(out, at, quad & 0xff);
      out = note(out, at | 1, (quad >> 8) & 0xff);
      out = note(out, at | 2, (quad >> 16) & 0xff);
      out = note(out, at | 3, quad >>> 24);
    }
    set(out, 0);
  }

  /** The first mark from this place on. It is never far from where the last walk stopped. */
  function markFrom(place: number): number {
    let at = loaded.nextMark;
    while (at > MARKS && get(at - 4) >> 8 >= place) at -= 4;
    while (get(at) !== 0 && get(at) >> 8 < place) at += 4;
    return at;
  }

  function walk(from: number, width: number, most: number): number {
    const { origin, delimiter } = loaded;
    let at = markFrom(from);
    let start = from;
    let rows = 0;
    for (let field = 0, rowEnd = width * 4; rows < most; at = (at + 4) | 0) {
      let mark = get(at);
      let end = mark >> 8;
      if ((mark & 0xff) === quote) {
        if (end !== start++) break;
        do at += 4;
        while ((get(at) & 0xff) === delimiter);
        if ((get(at) & 0xff) !== quote) break;
        end = get(at) >> 8;
        at += 4;
        mark = get(at);
        if (mark >> 8 !== end + 1) break;
      } else {
        while (start < end && view.getUint8(start) === space) start++;
        while (start < end && view.getUint8(end - 1) === space) end--;
      }
      set(STARTS + field, start + origin);
      set(ENDS + field, end + origin);
      field = (field + 4) | 0;
      start = (mark >> 8) + 1;
      const byte = mark & 0xff;
      if (field < rowEnd) {
        if (byte !== delimiter) break;
        continue;
      }
      if (byte !== lf) {
        // A lone CR is left out, since its LF may lie just past the window.
        if (byte !== cr || get(at + 4) !== ((start++ << 8) | lf)) break;
        at += 4;
      }
      set(ROW_ENDS + rows++ * 4, start + origin);
      rowEnd = (rowEnd + width * 4) | 0;
    }
    loaded.nextMark = at;
    return rows;
  }

  return {
    starts: region(STARTS),
    ends: region(ENDS),
    rowEnds: region(ROW_ENDS),
    load(bytes, from, delimiter, quotes) {
      memory.fill(0, MARK_STEPS, TEXT);
      for (const byte of [delimiter, LF, CR, quotes ? QUOTE : LF]) memory[MARK_STEPS + byte] = 4;
      const textEnd = TEXT + bytes.copy(memory, TEXT, from, from + WINDOW_BYTES);
      // No mark is outside ASCII.
      set(textEnd, -1);
      findMarks(textEnd);
      loaded.origin = from - TEXT;
      loaded.delimiter = delimiter;
      loaded.nextMark = MARKS;
    },
    split: (from, width, most) => walk(from - loaded.origin, width, most),
  };
}
