import type { BlockCursor } from '../../columns/block-cursor.ts';
import { ByteReader, ByteWriter } from '../../columns/bytes.ts';
import { ExpectedBytes } from '../../columns/expected-bytes.ts';
import { KeyTag, readKey } from '../../columns/key-codec.ts';
import { readName, writeString } from '../../columns/string-codec.ts';
import { StringCopier } from '../../columns/string-copier.ts';
import { toText } from '../../columns/text.ts';
import { atEnd, readValue, skipValue, ValueTag } from '../../columns/value-codec.ts';
import type { Value } from '../../model/data.ts';
import type { RowLayout } from '../../model/run.ts';
import { CountLines } from '../count-lines.ts';
import type { RowWriter } from '../format.ts';
import { writeJsonKey, writeJsonValue } from '../json/writer.ts';

const [QUOTE, LF] = Buffer.from('"\n');
const STARTS_FORMULA = Uint8Array.from({ length: 256 }, (_, byte) => Number(Buffer.from('=+-@\t\r').includes(byte)));
const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

const doubleQuotes = (character: string): string => (character === '"' ? '""' : character);
/** CSV quotes semicolons and tabs too, since a spreadsheet that splits at them would start a cell, and so a formula, there. */
const QUOTERS = { ',': new StringCopier('",;\t\r\n', doubleQuotes), '\t': new StringCopier('"\t\r\n', doubleQuotes) };

const csvCounts = new CountLines(QUOTERS[','], ['', ',', '\n'], STARTS_FORMULA);

/**
 * Writes rows as CSV or TSV, with the texts that `cells` would give, from their stored bytes. Each cell is followed by a
 * delimiter, and the last one becomes the line's end. A `view` is the reader's memory, as a `ByteWriter`'s.
 */
export class CsvWriter implements RowWriter {
  readonly counts: CountLines | undefined;
  private readonly delimiter: number;
  private readonly quoter: StringCopier;
  private readonly fieldNames = new ExpectedBytes<string>();
  private readonly fieldColumns: Map<string, number>;
  /** Where the current row has the value of each field that is yet to be written, or 0. */
  private readonly fieldStarts: Int32Array;
  /** The text of a cell that is not stored as a string, made into one. */
  private readonly text = new ByteWriter();
  private readonly textReader = new ByteReader();

  constructor(
    private readonly out: ByteWriter,
    private readonly layout: RowLayout,
    delimiter: keyof typeof QUOTERS = ',',
  ) {
    this.delimiter = delimiter.charCodeAt(0);
    this.quoter = QUOTERS[delimiter];
    this.counts = delimiter === ',' && layout.keyColumns === 1 && layout.fields.length === 0 ? csvCounts : undefined;
    for (const name of layout.fields) {
      writeString(this.text, name);
      this.fieldNames.add(name, this.text.view, 0, this.text.length);
      this.text.length = 0;
    }
    this.fieldColumns = new Map(layout.fields.map((name, column) => [name, column]));
    this.fieldStarts = new Int32Array(layout.fields.length);
  }

  writeHeadings(headings: readonly string[]): void {
    const start = this.out.length;
    for (const heading of headings) {
      writeString(this.text, heading);
      this.textCell();
      this.out.byte(this.delimiter);
    }
    this.endLine(start);
  }

  writeRow(cursor: BlockCursor, view: DataView): void {
    const { out, layout } = this;
    const start = out.length;
    const reader = cursor.atKey();
    const isTuple = reader.bytes[reader.at] === KeyTag.tuple;
    if (isTuple) reader.at++;
    for (let part = 0; part < layout.keyColumns; part++) {
      if (isTuple || part === 0) this.keyCell(reader, view);
      out.byte(this.delimiter);
    }
    reader.at = cursor.valueStart;
    const hasFields = layout.fields.length > 0;
    const isRecord = hasFields && reader.bytes[reader.at] === ValueTag.object;
    if (!isRecord) this.valueCell(reader, view);
    if (layout.valueColumn) out.byte(this.delimiter);
    if (hasFields) this.fieldCells(isRecord ? this.leadingFieldCells(reader, view) : 0, reader, view);
    this.endLine(start);
  }

  /** A lone empty cell is quoted, or its row would read as a blank line. */
  private endLine(start: number): void {
    const { out } = this;
    if (--out.length === start) out.utf8('""');
    out.byte(LF);
  }

  /** Past the last part of a tuple, the cell is empty. */
  private keyCell(reader: ByteReader, view: DataView): void {
    const tag = reader.bytes[reader.at];
    if (tag === KeyTag.string || tag === KeyTag.null) reader.at++;
    if (tag === KeyTag.string) this.stringCell(reader, view);
    else if (tag === KeyTag.tuple) this.jsonCell(writeJsonKey, reader, view);
    else if (tag === KeyTag.positive || tag === KeyTag.negative) writeJsonKey(this.out, reader, view);
    else if (tag > KeyTag.tuple) this.typedCell(readKey(reader));
  }

  /** Moves the reader past the value. */
  private valueCell(reader: ByteReader, view: DataView): void {
    const tag = reader.bytes[reader.at];
    if (tag === ValueTag.string) {
      reader.at++;
      this.stringCell(reader, view);
    } else if (tag === ValueTag.typed) this.typedCell(readValue(reader));
    else if (tag >= ValueTag.bytes) this.jsonCell(writeJsonValue, reader, view);
    else if (tag === ValueTag.null) reader.at++;
    else writeJsonValue(this.out, reader, view);
  }

  /** Writes the fields that come in the order of the columns, as most do, and finds the others. Returns how many it wrote. */
  private leadingFieldCells(reader: ByteReader, view: DataView): number {
    reader.at++;
    for (let written = 0; ; ) {
      written = this.plainFieldCells(written, reader, view);
      if (atEnd(reader)) return written;
      const nameEnd = this.fieldNames.endAt(written, view, reader.at);
      if (nameEnd > 0) {
        reader.at = nameEnd;
        this.valueCell(reader, view);
        this.out.byte(this.delimiter);
        written++;
      } else {
        const column = this.fieldColumns.get(readName(reader)) as number;
        this.fieldStarts[column] = reader.at;
        skipValue(reader);
      }
    }
  }

  /** Writes the fields from column `from` on for as long as they are text that needs no quotes, and returns the next column. */
  private plainFieldCells(from: number, reader: ByteReader, view: DataView): number {
    const { out, fieldNames, quoter, delimiter } = this;
    out.reserve(reader.bytes.length - reader.at);
    const to = out.view;
    let { at } = reader;
    let { length } = out;
    let column = from;
    for (; ; column++) {
      const tagAt = fieldNames.endAt(column, view, at);
      if (tagAt === 0 || view.getUint8(tagAt) !== ValueTag.string || STARTS_FORMULA[view.getUint8(tagAt + 1)]) break;
      const shift = length - tagAt - 1;
      const stop = quoter.copyPlain(view, tagAt + 1, to, shift);
      if (view.getUint8(stop) !== 0) break;
      to.setUint8(stop + shift, delimiter);
      at = stop + 1;
      length = at + shift;
    }
    reader.at = at;
    out.length = length;
    return column;
  }

  private fieldCells(from: number, reader: ByteReader, view: DataView): void {
    const { fieldStarts } = this;
    for (let column = from; column < fieldStarts.length; column++) {
      reader.at = fieldStarts[column];
      fieldStarts[column] = 0;
      if (reader.at > 0) this.valueCell(reader, view);
      this.out.byte(this.delimiter);
    }
  }

  /** JSON holds nothing that a stored string escapes. */
  private jsonCell(writeJson: typeof writeJsonValue, reader: ByteReader, view: DataView): void {
    writeJson(this.text, reader, view);
    this.text.byte(0);
    this.textCell();
  }

  private typedCell(value: Value): void {
    writeString(this.text, toText(value));
    this.textCell();
  }

  private textCell(): void {
    const { text } = this;
    this.stringCell(this.textReader.seek(text.bytes, 0), text.view);
    text.length = 0;
  }

  private stringCell(reader: ByteReader, view: DataView): void {
    const { out } = this;
    const start = out.length;
    const { bytes, at } = reader;
    const mayBeFormula = STARTS_FORMULA[bytes[at]] === 1;
    if (mayBeFormula && !NUMBER.test(bytes.toString('latin1', at, bytes.indexOf(0, at)))) out.utf8("'");
    if (!this.quoter.copy(out, reader, view)) return;
    out.reserve(1).copyWithin(start + 1, start, out.length++);
    out.bytes[start] = QUOTE;
    out.byte(QUOTE);
  }
}
