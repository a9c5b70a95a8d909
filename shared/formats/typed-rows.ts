import type { BatchBuilder } from '../columns/column-batch.ts';
import type { Chunk } from '../model/input-options.ts';
import type { BatchReader, Format } from './format.ts';
import { jsonLines } from './json/format.ts';

/** A table in a binary file, which can be read forwards from any row. Rows count from 0, and row `r` is on line `r + 1`. */
export interface RowFile {
  readonly rows: number;
  /** Makes a row readable, and returns the end of the rows that now are. The other calls take only those. */
  seek(row: number): number;
  /** Gives rows as JSON Lines, from the first on, until their text has about `mostCharacters`. */
  lines(from: number, to: number, mostCharacters?: number): { bytes: Buffer; end: number };
  /** Reads rows into a batch whose columns are those of the step's schema. */
  typed(from: number, to: number, batch: BatchBuilder): TypedRows;
}

export type TypedRows = Omit<BatchReader, 'open'>;

/** Rows of a `RowFile`. Its `bytes` are those rows as JSON Lines, and are made only if they are asked for. */
export interface TypedChunk extends Chunk {
  hasTypedRows: true;
  rowsFor(batch: BatchBuilder): TypedRows;
}

export const typedRows: Format = {
  ...jsonLines,
  batchReader(batch) {
    let rows: TypedRows | undefined;
    return {
      open(chunk: TypedChunk) {
        rows = chunk.rowsFor(batch);
      },
      fill: () => rows?.fill() ?? false,
      text: () => rows?.text() ?? '',
      get line() {
        return rows?.line ?? 0;
      },
    };
  },
};
