import type { BatchBuilder } from '../../columns/column-batch.ts';
import { findColumn } from '../../columns/names.ts';
import { toJson, toText } from '../../columns/text.ts';
import { BATCH_ROWS } from '../../columns/text-column.ts';
import type { InputOptions } from '../../model/input-options.ts';
import { damaged } from '../archives/archive.ts';
import type { StoredContent } from '../content.ts';
import type { SourceFile } from '../converter.ts';
import { JSON_STYLE } from '../json/batches.ts';
import type { RowFile, TypedRows } from '../typed-rows.ts';
import { ParquetFile } from './file.ts';

const LINES_CHARACTERS = 1 << 16;

/** A file in a folder may lack a column that others of its table have, as when the column was added later. */
export async function openRows(
  file: string,
  content: StoredContent,
  options: InputOptions,
  mayLackColumns = false,
): Promise<RowFile> {
  const { schema, columns: needed = [] } = options;
  // Records have every column, under the name that the step gives it.
  const spelled = (all: string[]): string[] =>
    all.map((name, at) => needed.find((each) => findColumn(all, each) === at) ?? name);
  const parquet = await ParquetFile.open(file, content, schema ? () => Object.keys(schema) : spelled);
  if (!mayLackColumns) parquet.require(needed);
  return new ParquetRows(parquet, options);
}

/** Gives the rows as JSON Lines. That is for a file that cannot be read where it lies, such as one in an archive. */
export async function* convert(source: SourceFile): AsyncGenerator<Buffer> {
  const table = await openRows(source.file, await source.store(), source.options, true);
  for (let row = 0; row < table.rows; ) {
    const { bytes, end } = table.lines(row, table.seek(row));
    source.count('expandedBytes', bytes.length);
    yield bytes;
    row = end;
  }
}

class ParquetRows implements RowFile {
  readonly rows: number;
  private readonly quotedNames: string[];

  constructor(
    private readonly parquet: ParquetFile,
    private readonly options: InputOptions,
  ) {
    this.rows = parquet.rows;
    this.quotedNames = parquet.names.map((name) => JSON.stringify(name));
  }

  seek(row: number): number {
    return this.parquet.seek(row);
  }

  lines(from: number, to: number, mostCharacters = LINES_CHARACTERS): { bytes: Buffer; end: number } {
    let text = '';
    let end = from;
    while (end < to && text.length < mostCharacters) text += `${this.line(end++)}\n`;
    return { bytes: Buffer.from(text), end };
  }

  typed(from: number, to: number, batch: BatchBuilder): TypedRows {
    const { parquet } = this;
    const textStyle = { decimal: this.options.decimal ?? 'plain' } as const;
    for (const [column, isPresent] of parquet.isPresent.entries()) batch.isPresent[column] ||= Number(isPresent);
    if (parquet.isPresent.includes(false)) for (const name of parquet.allNames) batch.noteName(name);
    let next = from;
    const rows = {
      line: 0,
      text: (): string => this.line(rows.line - 1),
      fill(): boolean {
        let size = Math.min(BATCH_ROWS, to - next);
        for (const [index, column] of parquet.columns.entries()) {
          const [texts, numbers] = [batch.texts[index], batch.numbers[index]];
          const first = next - parquet.groupStart;
          if (numbers && column.fillNumbers?.(numbers, first, size)) {
            texts.writeCells = () => column.fill(texts, first, size);
            continue;
          }
          try {
            column.fill(texts, first, size);
          } catch (error) {
            throw damaged(parquet.file, error);
          }
          try {
            numbers?.parse(texts, column.isNumeric ? JSON_STYLE : textStyle, 0, size);
          } catch (error) {
            // The rows before a bad one go first. The next call then meets it alone.
            size = numbers?.size ?? 0;
            if (size > 0) continue;
            rows.line = ++next;
            throw error;
          }
        }
        for (let row = 0; row < size; row++) batch.rowLines[row] = next + row + 1;
        batch.size = size;
        next += size;
        return next < to;
      },
    };
    return rows;
  }

  /** A step that reads `csv` gets every value as a string. */
  private line(row: number): string {
    const { columns, groupStart, isPresent } = this.parquet;
    const asStrings = this.options.records === 'csv' && !this.options.schema;
    let fields = '';
    for (const [index, column] of columns.entries()) {
      const value = column.value(row - groupStart);
      if (isPresent[index]) fields += `,${this.quotedNames[index]}:${toJson(asStrings ? toText(value) : value)}`;
    }
    return `{${fields.slice(1)}}`;
  }
}
