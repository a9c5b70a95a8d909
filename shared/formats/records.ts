import type { Chunk, CsvLayout, Format, NumberStyle } from '../model/input-options.ts';
import { CsvRows } from './csv/rows.ts';
import { parseJson } from './json/parse.ts';
import { isBlank, Lines } from './text/lines.ts';

export interface RecordReader {
  /** False at the end. Throws `BadRecord` for one bad record, and may then be called again. */
  next(): boolean;
  /** A string (lines, paragraphs, file), an object of strings by column (csv), or the parsed JSON (jsonl). */
  readonly record: unknown;
  readonly line: number;
  /** The record in hand as written, for messages. */
  text(): string;
}

export function readRecords(chunk: Chunk, format: Format): RecordReader {
  if (chunk.csv) return new CsvReader(chunk, chunk.csv);
  switch (format.records) {
    case 'lines':
    case 'text':
      return new LineReader(chunk);
    case 'paragraphs':
      return new ParagraphReader(chunk);
    case 'file':
      return new FileReader(chunk);
    default:
      return new JsonReader(chunk);
  }
}

/** Wraps lines that the engine rendered from another step's records (strings, or JSON) for a scanner of `format`. */
export function chunkOfLines(bytes: Buffer, file: string, line: number, format: Format): Chunk {
  const { header, columns: needed, delimiter = ',', decimal = 'plain', totals, quotes } = format;
  // Such lines have no top to read a layout from, so they are CSV only where the parameters name the columns.
  if (!header) return { bytes, file, line };
  const numbers = header.map((): NumberStyle => ({ decimal }));
  return { bytes, file, line, csv: { delimiter, columns: [...header], needed, numbers, totals, quotes } };
}

class LineReader implements RecordReader {
  record: unknown = '';
  line: number;
  protected readonly lines: Lines;

  constructor(chunk: Chunk) {
    this.lines = new Lines(chunk.bytes.toString());
    this.line = chunk.line - 1;
  }

  next(): boolean {
    if (!this.lines.next()) return false;
    this.line++;
    this.record = this.lines.text;
    return true;
  }

  text(): string {
    return this.lines.text;
  }
}

class JsonReader extends LineReader {
  override next(): boolean {
    while (super.next()) {
      if (isBlank(this.lines.text)) continue;
      this.record = parseJson(this.lines.text);
      return true;
    }
    return false;
  }
}

/** A paragraph's lines are joined by LF, whatever the file has. */
class ParagraphReader implements RecordReader {
  record = '';
  line = 0;
  private readonly lines: LineReader;

  constructor(chunk: Chunk) {
    this.lines = new LineReader(chunk);
  }

  next(): boolean {
    const paragraph: string[] = [];
    while (this.lines.next()) {
      const text = this.lines.text();
      if (!isBlank(text)) {
        if (paragraph.push(text) === 1) this.line = this.lines.line;
      } else if (paragraph.length > 0) break;
    }
    this.record = paragraph.join('\n');
    return paragraph.length > 0;
  }

  text(): string {
    return this.record;
  }
}

class FileReader implements RecordReader {
  readonly record: string;
  readonly line: number;
  private done = false;

  constructor(chunk: Chunk) {
    this.record = chunk.bytes.toString();
    this.line = chunk.line;
  }

  next(): boolean {
    const first = !this.done;
    this.done = true;
    return first;
  }

  text(): string {
    return this.record;
  }
}

class CsvReader implements RecordReader {
  record: Record<string, string> = {};
  private readonly rows: CsvRows;
  private readonly columns: string[];
  /** Copying this gives every record one shape, and makes a column named `__proto__` an ordinary property. */
  private readonly blank: Record<string, string>;

  constructor(chunk: Chunk, csv: CsvLayout) {
    this.rows = new CsvRows(chunk, csv);
    this.columns = csv.columns;
    this.blank = Object.fromEntries(csv.columns.map((name) => [name, '']));
  }

  get line(): number {
    return this.rows.line;
  }

  next(): boolean {
    const { rows, columns } = this;
    if (!rows.next()) return false;
    const record = { ...this.blank };
    for (let index = 0; index < columns.length; index++) record[columns[index]] = rows.field(index);
    this.record = record;
    return true;
  }

  text(): string {
    return this.rows.text();
  }
}
