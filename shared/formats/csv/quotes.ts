// A fast path for finding where rows end. A row spans several lines only if a line ends inside a quoted field. This
// finds the lines where that may be so. `CsvSplitter`, which defines CSV, then parses only from there.
//
// Inside a quoted field, quotes come in pairs. So if a line ends inside such a field, the line's last run of an odd
// number of quotes opened that field, and stands where a field may start.
//
// This special case stays because it was measured on inputs that it was not written for. Against `CsvSplitter` alone, it
// saves about 45% of the CPU time to split a fully quoted catalogue into chunks. It costs about 20% more for reviews in
// prose, where one row in 20 spans lines.
import { byteWindow, marksFor, WINDOW_BYTES } from '../text/byte-window.ts';
import { CR, LF, SPACE } from '../text/lines.ts';
import { QUOTE } from './splitter.ts';

const MARKS = marksFor('"\r\n', 1);
const BOM_LAST_BYTE = 0xbf;

/**
 * Returns the start of the first line that may end inside quotes, or the length of the bytes if there is none. It also
 * counts the line ends before that place. `from` must be the start of a row.
 */
export function firstOpenLine(bytes: Buffer, from: number, delimiter: number): { start: number; lineEnds: number } {
  const { load, bitsAt } = byteWindow();
  const precedesField = marksFor(String.fromCharCode(delimiter, SPACE, BOM_LAST_BYTE), 1);
  let lineStart = from;
  let lineEnds = 0;
  /** Whether a quoted field may be open now, and whether one may have been open before the latest quote. */
  let isOpen = false;
  let wasOpen = false;
  for (let origin = from; origin < bytes.length; origin += WINDOW_BYTES) {
    const length = load(bytes, origin, bytes.length, MARKS);
    for (let base = 0; base < length; base += 32) {
      for (let bits = bitsAt(base); bits !== 0; ) {
        const place = Math.clz32(bits);
        bits ^= 0x80000000 >>> place;
        const at = origin + base + place;
        if (bytes[at] === QUOTE) {
          const before: boolean = isOpen;
          isOpen = at === lineStart || (bytes[at - 1] === QUOTE ? wasOpen : precedesField[bytes[at - 1]] === 1);
          wasOpen = before;
        } else if (isOpen) return { start: lineStart, lineEnds };
        else {
          if (at === from || bytes[at] !== LF || bytes[at - 1] !== CR) lineEnds++;
          lineStart = at + 1;
        }
      }
    }
  }
  return { start: isOpen ? lineStart : bytes.length, lineEnds };
}
