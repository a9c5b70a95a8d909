import { SAFE_DIGITS } from '../../columns/decimal.ts';
import { toText } from '../../columns/text.ts';
import { Decimal, type Value } from '../../model/data.ts';
import { InputError } from '../../model/failure.ts';
import { type ZipState, ZipWriter } from '../archives/zip-writer.ts';
import type { CellRows, TableWriter } from '../table-writer.ts';
import {
  columnLetters,
  DAY_MS,
  escapeControls,
  FIRST_OF_MARCH_1900,
  LAST_DAY,
  LONGEST_CELL,
  MOST_ROWS,
  UNIX_EPOCH_DAY,
} from './cells.ts';
import { NAMESPACE, packageParts, Style, sheetPath, XML_HEAD } from './package-parts.ts';

const WIDEST_COLUMN = 60;
/** The sizes in a plain zip file have 32 bits. */
const MOST_XML_BYTES = 2 ** 32 - 2 ** 24;
/** No cell has more markup than this around its text. */
const MARKUP_BYTES = 90;
const DEFLATED_AT_ONCE = 1 << 18;
const SHEET_END = '</sheetData></worksheet>';
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

const escaped = (text: string): string => escapeControls(text).replace(/[&<>]/g, (character) => ENTITIES[character]);

/** Text is always an inline string, which no spreadsheet takes for a formula, a number or a date. */
const textCell = (reference: string, text: string, style: number): string =>
  `<c r="${reference}" s="${style}" t="inlineStr"><is><t xml:space="preserve">${escaped(text)}</t></is></c>`;

function cell(reference: string, value: Value): string {
  if (value === null) return '';
  if (typeof value === 'boolean') return `<c r="${reference}" t="b"><v>${Number(value)}</v></c>`;
  if (fitsNumberCell(value)) return `<c r="${reference}"><v>${value}</v></c>`;
  const day = value instanceof Date ? value.getTime() / DAY_MS + UNIX_EPOCH_DAY : 0;
  if (day >= FIRST_OF_MARCH_1900 && day <= LAST_DAY) return `<c r="${reference}" s="${Style.time}"><v>${day}</v></c>`;
  return textCell(reference, toText(value), Style.text);
}

/** A spreadsheet shows 15 digits. A longer id or exact amount is written as text, and so keeps them all. */
function fitsNumberCell(value: Value): boolean {
  if (typeof value === 'number') return !Number.isSafeInteger(value) || Math.abs(value) < 10 ** SAFE_DIGITS;
  const isExact = typeof value === 'bigint' || value instanceof Decimal;
  return isExact && /^-?[\d.]+$/.test(String(value)) && String(value).replace(/\D/g, '').length <= SAFE_DIGITS;
}

/** Writes a workbook. Rows that do not fit on one sheet go on to another, which has the headings too. */
export class XlsxWriter implements TableWriter {
  private readonly letters: string[];
  private readonly widths: number[];
  private rows = 0;
  private xmlBytes = 0;
  /** How the file stands before each block, and how many rows it has by then. */
  private readonly before: { zip: ZipState; rows: number }[] = [];

  constructor(private readonly headings: readonly string[]) {
    this.letters = headings.map((_, place) => columnLetters(place));
    this.widths = headings.map(({ length }) => length);
  }

  survey(rows: CellRows): void {
    const refuse = (cause: string): InputError =>
      new InputError(`The result does not fit in a workbook: ${cause}. Write it as CSV or Parquet.`);
    for (const row of rows) {
      this.rows++;
      for (let place = 0; place < row.length; place++) {
        const text = toText(row[place]);
        if (text.length > LONGEST_CELL) {
          throw refuse(`"${this.headings[place]}" in row ${this.rows} has over ${LONGEST_CELL} characters`);
        }
        this.widths[place] = Math.max(this.widths[place], text.length);
        this.xmlBytes += MARKUP_BYTES + Buffer.byteLength(escaped(text));
      }
    }
    if (this.xmlBytes > MOST_XML_BYTES) throw refuse('its sheets would pass 4 GB');
  }

  opening(): Buffer {
    const zip = new ZipWriter();
    const sheets = Math.max(1, Math.ceil(this.rows / (MOST_ROWS - 1)));
    for (const [path, xml] of Object.entries(packageParts(sheets))) {
      zip.begin(path);
      zip.append(XML_HEAD + xml);
    }
    this.beginSheet(zip, 1);
    this.before[0] = { zip: zip.state, rows: 0 };
    return zip.written();
  }

  block(number: number, rows: CellRows): Buffer {
    const zip = new ZipWriter(this.before[number].zip);
    let written = this.before[number].rows;
    let xml = '';
    for (const row of rows) {
      const line = (written % (MOST_ROWS - 1)) + 2;
      const startsSheet = line === 2 && written > 0;
      if (startsSheet || xml.length > DEFLATED_AT_ONCE) {
        zip.append(startsSheet ? xml + SHEET_END : xml);
        xml = '';
      }
      if (startsSheet) this.beginSheet(zip, written / (MOST_ROWS - 1) + 1);
      xml += `<row r="${line}">${row.map((value, place) => cell(this.letters[place] + line, value)).join('')}</row>`;
      written++;
    }
    zip.append(xml);
    this.before[number + 1] = { zip: zip.state, rows: written };
    return zip.written();
  }

  closing(): Buffer {
    const zip = new ZipWriter(this.before.at(-1)?.zip);
    zip.append(SHEET_END);
    zip.finish();
    return zip.written();
  }

  private beginSheet(zip: ZipWriter, number: number): void {
    const frozenHeadings = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>';
    const columns = this.widths.map(
      (width, place) =>
        `<col min="${place + 1}" max="${place + 1}" width="${Math.min(width + 3, WIDEST_COLUMN)}" customWidth="1"/>`,
    );
    const headings = this.headings.map((heading, place) => textCell(`${this.letters[place]}1`, heading, Style.heading));
    zip.begin(sheetPath(number));
    zip.append(
      `${XML_HEAD}<worksheet ${NAMESPACE}><sheetViews><sheetView workbookViewId="0">${frozenHeadings}</sheetView>` +
        `</sheetViews><cols>${columns.join('')}</cols><sheetData><row r="1">${headings.join('')}</row>`,
    );
  }
}
