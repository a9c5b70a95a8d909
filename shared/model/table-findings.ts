// What tasks have seen of each table. A task may read only part of a file, so it hands in that part, and the planner joins
// the parts by their lines. A verdict on a file then cannot depend on where tasks or chunks were cut.

export type LeftOutReason = 'above the header' | 'header again' | 'comment' | 'note' | 'total' | 'below last-row';

/** Lines of a table that gave no row, other than its header and the blank lines below that. */
export interface LeftOut {
  count: number;
  /** The first few runs of such lines. */
  shown: { first: number; last: number; reason: LeftOutReason }[];
}

/** What the top of a file has shown. */
export interface TableTop {
  format: 'csv' | 'xlsx' | 'json' | 'parquet';
  headerLine?: number;
  delimiter?: string;
}

/** How one table was read. */
export interface TableReport extends TableTop {
  file: string;
  rows: number;
  leftOut: LeftOut;
}

/** For each of a few columns of figures: their sum over some rows, and how many of them were not zero. */
export interface Sums {
  sums: number[];
  terms: number[];
}

/** A row that may be a total of rows above it. */
export interface Candidate {
  line: number;
  /** 0 stands for no figure. */
  figures: number[];
  /** Over all the rows above it in its part, totals included. */
  above: Sums;
  /** It lacks a cell that rows have, or has words where they have digits. */
  standsApart: boolean;
  /** Its label is a word such as "Total". */
  isLabelled: boolean;
  /** The table has only one column beside its figures, so a total need not stand apart. */
  isPlain: boolean;
}

/** What is needed to tell whether a file has a total: its first rows that stand apart, and its last rows of any kind. */
export interface Figures extends Sums {
  first: Candidate[];
  last: Candidate[];
  /** True if the sums count only in a file of up to `MOST_ROWS_SUMMED`. */
  isLimited?: boolean;
}

/** A step that reads no numbers could be off by only one row. Summing a longer table for it would add half to its time. */
export const MOST_ROWS_SUMMED = 50_000;
export const FIRST_CANDIDATES = 12;
export const LAST_CANDIDATES = 8;

/** The totals that have been found in the rows so far. */
export interface FoundTotals {
  /** Over all those rows, and over the totals among them. */
  all: Sums;
  totals: Sums;
  /** Where the rows that a total adds up may start: the sums over the rows of data before each such place. */
  starts: Sums[];
  /** The figures of the two latest rows of data. */
  recent: number[][];
  /** What has come since the top of the file or the latest total. */
  since: 'top' | 'total' | 'data';
}

/** The lines of a file from `from` up to `to`. */
export interface TablePart {
  file: string;
  /** Its place in the input, which puts the files of different tasks in order. */
  position: number;
  from: number;
  to: number;
  /** Set if it starts the file. */
  top?: TableTop;
  ends?: boolean;
  /** True if it came later in a stream than the file's start. */
  continues?: boolean;
  rows: number;
  leftOut: LeftOut;
  figures?: Figures;
}

/** What is noted of one chunk as it is read. */
export interface ChunkNotes extends Pick<TablePart, 'rows' | 'leftOut' | 'figures'> {
  /** Which candidates count: how many more of the first, and whether the last. And whether the sums count. */
  wanted: { first: number; last: boolean; sums: boolean };
}

export interface TableTally {
  /** The first few whole files, and the parts of others that wait to be joined. */
  parts: TablePart[];
  /** How many more files there have been, and how many lines they left out. */
  unlisted: { files: number; leftOut: number };
  /** A file that is refused, since this row seems to be a total. */
  total?: { file: string; line: number };
}

const MOST_RUNS_SHOWN = 10;

export const nothingLeftOut = (): LeftOut => ({ count: 0, shown: [] });

/** Adds lines that lie below all those that are there. */
export function leaveOut(leftOut: LeftOut, first: number, last: number, reason: LeftOutReason): void {
  const latest = leftOut.shown.at(-1);
  leftOut.count += last - first + 1;
  if (latest?.reason === reason && latest.last === first - 1) latest.last = last;
  else if (leftOut.shown.length < MOST_RUNS_SHOWN) leftOut.shown.push({ first, last, reason });
}

const DELIMITER_NAMES: Record<string, string> = { ',': 'commas', ';': 'semicolons', '\t': 'tabs', ' ': 'spaces' };
const FORMAT_NAMES = { csv: 'CSV', xlsx: 'a sheet', json: 'JSON', parquet: 'Parquet' };

/** Such as `CSV with commas, header on line 2`. */
export function describeLayout({
  format,
  headerLine,
  delimiter,
}: Pick<TableReport, 'format' | 'headerLine' | 'delimiter'>): string {
  const separated = delimiter ? ` with ${DELIMITER_NAMES[delimiter] ?? JSON.stringify(delimiter)}` : '';
  return `${FORMAT_NAMES[format]}${separated}${headerLine ? `, header on line ${headerLine}` : ''}`;
}
