// What the reader and the writer of workbooks both know about cells.

export const MOST_ROWS = 1 << 20;
export const MOST_COLUMNS = 1 << 14;
export const LONGEST_CELL = 32_767;
export const DAY_MS = 86_400_000;
/** A date is stored as a number of days, in which this is 1 January 1970. */
export const UNIX_EPOCH_DAY = 25_569;
/** Excel counts a 29 February 1900 that never was. Only from this day on do all programs agree. */
export const FIRST_OF_MARCH_1900 = 61;
export const LAST_DAY = 2_958_465;

/** XML cannot hold most control characters, so a workbook writes them as `_x0001_`. */
export const escapeControls = (text: string): string =>
  text.replace(
    /[^\t\n -\ufffd]|_(?=x[\da-f]{4}_)/gi,
    (character) => `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`,
  );

export const unescapeControls = (text: string): string =>
  text.includes('_x')
    ? text.replace(/_x([\da-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))
    : text;

/** The letters of a column, whose place counts from 0. */
export const columnLetters = (place: number): string =>
  (place < 26 ? '' : columnLetters(Math.floor(place / 26) - 1)) + String.fromCharCode(65 + (place % 26));

/** The place of the column in a reference such as `AB12`. */
export function columnOf(reference: string): number {
  let number = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) number = number * 26 + (reference.charCodeAt(at) & 31);
  return number - 1;
}
