import type { Value } from '../model/data.ts';

/** The value in each column of some rows. */
export type CellRows = readonly (readonly Value[])[];

/**
 * Writes a result as one binary file, a block of rows at a time. It surveys every block before it writes the first.
 * After that, a repeated call gives the same bytes again, so a slow reader need not hold any. The caller owns the bytes.
 */
export interface TableWriter {
  /** Throws `InputError` if the format cannot hold the rows. */
  survey(rows: CellRows): void;
  opening(): Buffer;
  /** Blocks are numbered from 0. One may be written once the one before it has been. */
  block(number: number, rows: CellRows): Buffer;
  closing(): Buffer;
}

/** Makes a writer for a table with these headings. It loads the format's code, which no other job then needs. */
export type TableWriterLoader = (headings: readonly string[]) => Promise<TableWriter>;
