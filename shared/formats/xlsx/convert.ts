import type { SourceFile } from '../converter.ts';
import { SHEET_LINE_BREAK } from '../csv/splitter.ts';
import { CannotRead, unreadable } from '../faults.ts';
import { unescapeControls } from './cells.ts';
import { SheetRows } from './sheet-rows.ts';
import { Workbook } from './workbook.ts';

const PIECE_CHARACTERS = 1 << 16;
/** Rows of one width are read fastest, so they are padded to the widest so far, up to this. */
const MOST_PADDED_COLUMNS = 256;

/** Gives one sheet of a workbook as TSV, in which each row is on the line of its number. */
export async function* convert(source: SourceFile): AsyncGenerator<Buffer> {
  const { records } = source.options;
  if (records !== 'table' && records !== 'csv') {
    throw new CannotRead(unreadable('an Excel workbook, and the step does not read `table` or `csv`', 'Leave it out'));
  }
  const workbook = await Workbook.open(source);
  const path = await workbook.chooseSheet();
  if (!path) return;
  const strings = await workbook.sharedStrings();
  const sheet = new SheetRows(await workbook.numberFormats());
  let text = '';
  let line = 0;
  let width = 0;
  const take = (): Buffer => {
    const bytes = Buffer.from(text);
    text = '';
    // A few bytes of XML can name a long shared string any number of times.
    source.count('expandedBytes', bytes.length);
    return bytes;
  };
  for await (const _ of workbook.zip.parse(path, sheet)) {
    for (const { number, cells } of sheet.rows.splice(0)) {
      text += '\n'.repeat(number - line - 1);
      line = number;
      width = Math.max(cells.length, Math.min(width, MOST_PADDED_COLUMNS));
      for (let column = 0; column < width; column++) {
        const cell = cells[column] ?? '';
        text += fieldOf(typeof cell === 'number' ? strings.get(cell) : cell) + (column === width - 1 ? '\n' : '\t');
        if (text.length > PIECE_CHARACTERS) yield take();
      }
    }
  }
  yield take();
}

function fieldOf(stored: string): string {
  const text = unescapeControls(stored);
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""').replace(/\r*\n|\r/g, SHEET_LINE_BREAK)}"` : text;
}
