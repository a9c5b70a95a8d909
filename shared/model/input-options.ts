import type { ChunkNotes, FoundTotals } from './table-findings.ts';

export const FORMAT_NAMES = [
  'lines',
  'paragraphs',
  'file',
  'csv',
  'jsonl',
  'table',
  'text',
  'access-log',
  'bytes',
] as const;

export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;

/** The order of day, month and year in a date that is written in figures. */
export type DateOrder = (typeof DATE_ORDERS)[number];

/** How a column of dates is read. */
export interface DateOptions {
  /** For dates such as 03/04/2025. By default, the first rows of each CSV file must show it. */
  dateOrder?: DateOrder;
  /** The zone of times that name none, as in `Europe/Oslo`. UTC by default. */
  timeZone?: string;
}

/** How files are cut into records. */
export interface InputOptions extends DateOptions {
  /**
   * `table` is CSV, TSV or JSON Lines, as each file's name and first line show. `paragraphs` end at a blank line.
   * `text` is for scanners: it has no records or line numbers, so its chunks are cut without being read.
   * `bytes` is each file as it is, whatever its kind.
   */
  records: (typeof FORMAT_NAMES)[number];
  /** For `text`: a chunk may end after any of these characters. ASCII white space by default. */
  breakAfter?: string;
  /** For `text`: a document has one line for each page or paragraph, as it has for `lines`. */
  numbersPlaces?: boolean;
  /** For files with no byte-order mark: `NAME` for all, `FILE:NAME` for one, or a list of those. UTF-8 by default. */
  encoding?: string;
  /** Patterns, with commas between them, of files in folders and archives to skip if they cannot be read. */
  skipUnreadable?: string;
  /** True if HTML, MHTML and subtitles are read as the text files that they are, with their markup. */
  markup?: boolean;
  /** Columns that every file must have. They show which row is the header, and records spell them this way. */
  columns?: readonly string[];
  /** The types of those columns, if the step gives them. It then reads only those columns. */
  schema?: Schema;
  /** The delimiter is one ASCII character. It and the options below are for CSV, and are worked out from each file if left out. */
  delimiter?: string;
  /** The line that holds the column names. */
  headerRow?: number;
  /** The column names, for files that have none. */
  header?: readonly string[];
  /** The last line of the table. Those below it are passed over. */
  lastRow?: number;
  /** The name or the number of the sheet to read from a workbook. */
  sheet?: string;
  decimal?: 'point' | 'comma';
  /** Spellings of a missing value in a column of numbers, beside the usual ones. */
  missing?: readonly string[];
  /** What to do with rows that are totals of others. By default, a file that has one is refused. */
  totals?: 'skip' | 'keep';
  /** False if a quote is an ordinary character. True settles that a quoted field may span lines that look like rows. */
  quotes?: boolean;
  /** The documents to read, as a MongoDB filter in Extended JSON. It and the options below are for collections. */
  filter?: string;
  /** The only top-level fields that the step reads. The server leaves out the others, except `_id`. */
  fields?: readonly string[];
  /** The order of the documents, if not by `_id`, and how many to read. With either, one task reads them all. */
  sort?: Readonly<Record<string, 1 | -1>>;
  limit?: number;
}

export const COLUMN_TYPES = ['text', 'number', 'date', 'number-or-date'] as const;

export type ColumnType = (typeof COLUMN_TYPES)[number];

/** The columns that a step reads, each with its type. */
export type Schema = Readonly<Record<string, ColumnType>>;

/** How a column writes its numbers. */
export interface NumberStyle {
  /** A `plain` column has shown no decimal mark, so it reads 1.234 as a fraction and refuses 1,234. `unknown` refuses both. */
  decimal: 'point' | 'comma' | 'plain' | 'unknown';
  currency?: string;
  /** For a column of dates in figures, the order that its first rows show. */
  dateOrder?: DateOrder;
}

/** What a cell holds. `digits` is a date, a time or a code. */
export type CellKind = 'number' | 'digits' | 'words' | 'none';

/** The cells of a table's first row that has a figure or a date. */
export interface TableShape {
  line: number;
  kinds: CellKind[];
  /** The columns of figures that are added up to find totals. */
  watched: number[];
}

/** What the top of a CSV file says about the rest. */
export interface CsvLayout extends Pick<InputOptions, 'totals' | 'quotes' | 'lastRow'> {
  delimiter: string;
  columns: string[];
  /** The columns that every row must be long enough to have. */
  needed?: readonly string[];
  /** How each column writes its numbers. */
  numbers: NumberStyle[];
  shape?: TableShape;
  /** The line of the header, if the file has one, and the line after it. */
  headerLine?: number;
  firstLine?: number;
  /** True if the text was made from a sheet of a workbook. */
  isSheet?: boolean;
}

/** Whole records of one file, as valid UTF-8 with no byte-order mark. */
export interface Chunk extends Pick<FileLayout, 'log'> {
  /** These bytes are overwritten when the next chunk is read. */
  bytes: Buffer;
  file: string;
  /** The number of its first line; 0 for `text`. */
  line: number;
  /** Set if it holds CSV rows. The header is in no chunk. */
  csv?: CsvLayout;
  /** Set if it is a `TypedChunk`. */
  hasTypedRows?: boolean;
  /** Set if it is a block of another job's result, instead of text. */
  hasStoredRows?: boolean;
  /** For a chunk of a table in a file. Its reader adds to them. */
  notes?: ChunkNotes;
  /** If totals are to be left out: those above the chunk. Its reader adds to them. */
  totals?: FoundTotals;
  /** A reader that has counted all its lines sets this to the line after the last, which spares counting them again. */
  nextLine?: number;
  /** Set if it holds the documents of a collection, as BSON instead of text. */
  isBson?: boolean;
  /**
   * Reads the `length` bytes of the file that lead up to the chunk, or as many as there are. They may start within a
   * character. Of a file that a stream takes in pieces, only the last 64 KB are sure to be there. Left out if the
   * lines came from another step, where each stands alone.
   */
  before?(length: number): Buffer;
}

/** What the top of a table has shown. It is stored with the file's chunks. A table with no rows yet has neither field. */
export interface FileLayout {
  csv?: CsvLayout;
  isJson?: boolean;
  /** The kind of table that the text was made from, if it was. */
  madeFrom?: 'xlsx' | 'parquet' | 'json';
  /** True if the text is that of a document, whose places are pages or paragraphs. */
  isDocument?: boolean;
  /** Set for an access log. One in W3C's format has the names of its `#Fields` lines here, each list joined by spaces. */
  log?: { fields: string[] };
}
