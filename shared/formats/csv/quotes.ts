// Only a quoted field can make a row outlast its line. This finds the lines that may leave one open, without splitting.
//
// Inside a field, quotes come in pairs. So if a line ends inside one, its last run of an odd number of quotes is the
// one that opened the field, and stands where a field may start.
import { byteWindow, marksFor, WINDOW_BYTES } from '../text/byte-window.ts';
import { CR, LF, SPACE } from '../text/lines.ts';
import { QUOTE } from './splitter.ts';

const MARKS = marksFor('"\r\n', 1);
const BOM_LAST_BYTE = 0xbf;

/**
 * The start of the first line that may end inside quotes, or else the length; and the line ends passed on the way.
 * `from` must start a row.
 */
export function firstOpenLine(bytes: Buffer, from: number, delimiter: number): { start: number; lineEnds: number } {
  const { load, bitsAt } = byteWindow();
  const precedesField = marksFor(String.fromCharCode(delimiter, SPACE, BOM_LAST_BYTE), 1);
  let lineStart = from;
  let lineEnds = 0;
  /** Whether a field may be open, and what that was before the last quote. */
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
