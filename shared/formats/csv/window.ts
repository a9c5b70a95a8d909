// A fast path that splits many plain CSV rows at once. A plain row is one line, has every column, and has quotes only as
// a pair around a whole field. A field that nobody reads may also hold doubled quotes. `CsvSplitter` defines CSV, and
// reads every other row.
//
// This special case stays because it was measured on inputs that it was not written for. Against `CsvSplitter` alone, it
// saves about 70% of the CPU time to read two columns of a fully quoted catalogue, and 50% for reviews in prose.
import { byteWindow, WINDOW_BYTES } from '../text/byte-window.ts';
import { CR, LF, SPACE } from '../text/lines.ts';
import { QUOTE } from './splitter.ts';

export interface RowShape {
  delimiter: number;
  /** It has an entry for each field of a row, which is 1 if the field's text will be read. */
  isWanted: Uint8Array;
  /** How far apart the positions of one row's fields are written. */
  stride: number;
  /** The most rows to split, which is no more than `stride`. */
  most: number;
}

export interface CsvWindow {
  /**
   * Splits rows from `from`, a row's start among the `length` bytes in the `ByteWindow`, and returns how many. Those bytes
   * are the chunk's from `origin` on, and their delimiters, line ends and quotes are marked.
   */
  split(origin: number, from: number, length: number, shape: RowShape): number;
  /** Positions in the chunk: of the fields, one column after another, and of each row's end. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly rowEnds: Int32Array;
}

/** Each thread needs only one of these, since its arrays are overwritten by every call. */
export function createCsvWindow(): CsvWindow {
  const { memory, view, set, reserve, text: TEXT, bitsAt } = byteWindow();
  const STARTS = reserve(WINDOW_BYTES * 4);
  const ENDS = reserve(WINDOW_BYTES * 4);
  const ROW_ENDS = reserve(WINDOW_BYTES * 4);
  const byteAt = (at: number): number => view.getUint8(TEXT + at);
  const region = (at: number): Int32Array => new Int32Array(memory.buffer, at, WINDOW_BYTES);

  function split(origin: number, from: number, length: number, shape: RowShape): number {
    const { delimiter, isWanted, most } = shape;
    const width = isWanted.length;
    const strideBytes = (shape.stride << 2) & 0x1ffff;
    let rows = 0;
    let fieldBytes = 0;
    let fieldsLeft = width;
    let start = from;
    /** This is -1 inside quotes. Outside them, it is the position of the latest closing quote. */
    let quoted = -2;
    for (let base = from & 0xffe0; base < length; base = (base + 32) & 0xffff) {
      for (let bits = bitsAt(base); bits !== 0; ) {
        const place = Math.clz32(bits);
        bits ^= 0x80000000 >>> place;
        const at = base + place;
        if (at < start) continue;
        const byte = byteAt(at);
        let end = at;
        if (byte === QUOTE || quoted === -1) {
          if (byte === QUOTE && (quoted === -1 || at === start)) quoted = quoted === -1 ? at : -1;
          else if (byte === QUOTE && at === quoted + 1 && isWanted[width - fieldsLeft] === 0) quoted = -1;
          else if (byte !== delimiter) return rows;
          continue;
        }
        if (quoted >= start) {
          if (quoted !== --end) return rows;
          start++;
        } else if (byteAt(start) === SPACE || byteAt(end - 1) === SPACE) {
          while (start < end && byteAt(start) === SPACE) start++;
          while (start < end && byteAt(end - 1) === SPACE) end--;
        }
        set(STARTS + fieldBytes, (start + origin) | 0);
        set(ENDS + fieldBytes, (end + origin) | 0);
        fieldBytes = (fieldBytes + strideBytes) & 0x1ffff;
        start = at + 1;
        fieldsLeft = (fieldsLeft - 1) | 0;
        if (fieldsLeft !== 0) {
          if (byte !== delimiter) return rows;
          continue;
        }
        // A row that ends in a lone CR is not plain, since its LF may lie just past the window.
        if (byte !== LF && (byte !== CR || start === length || byteAt(start++) !== LF)) return rows;
        set(ROW_ENDS + ((rows & 0xffff) << 2), (start + origin) | 0);
        rows = (rows + 1) | 0;
        if (rows === most) return rows;
        fieldsLeft = width;
        fieldBytes = (rows << 2) & 0x1ffff;
      }
    }
    return rows;
  }

  return { split, starts: region(STARTS), ends: region(ENDS), rowEnds: region(ROW_ENDS) };
}
