import { BlockCursor, rowAt } from '../columns/block-cursor.ts';
import { ByteWriter } from '../columns/bytes.ts';
import type { Row } from '../model/data.ts';
import { foldersOf, SKIPPED } from '../model/planner-state.ts';
import type { Range } from '../model/ranges.ts';
import type { ColumnNames, ResultTable, Run } from '../model/run.ts';
import { free } from '../platform/free.ts';
import { readExtent } from '../store/extent.ts';
import type { Blobs } from '../store/store.ts';
import { entriesOf, type IndexEntry, indexOf, isPart, type Part, partsEndToEnd, partsOf, runsIn } from './run.ts';
import { joinShapes, MAX_FIELDS } from './shape.ts';

export function resultTableOf(runs: readonly Run[], names: ColumnNames = {}): ResultTable {
  const shape = joinShapes(runs.flatMap((run) => run.shape ?? []));
  const keyColumns = runs.length === 0 ? (names.key?.length ?? 1) : shape.keyColumns;
  const fields = shape.fields.length > MAX_FIELDS ? [] : [...new Set([...(names.fields ?? []), ...shape.fields])];
  const valueColumn = shape.plain || fields.length === 0;
  const keyNames = Array.from(
    { length: keyColumns },
    (_, index) => names.key?.[index] ?? (keyColumns === 1 ? 'key' : `key${index + 1}`),
  );
  return {
    runs: runs.map(({ shape: _, ...run }) => run),
    rows: runs.reduce((sum, run) => sum + run.rows, 0),
    bytes: runs.reduce((sum, run) => sum + run.bytes, 0),
    total: shape.total,
    keyColumns,
    valueColumn,
    fields,
    columns: [...keyNames, ...(valueColumn ? [names.value ?? 'value'] : []), ...fields],
  };
}

/** The table of a job's skipped records. */
export const skippedTable = (runs: readonly Run[]): ResultTable => ({
  ...resultTableOf(runs, { key: [], fields: SKIPPED.fields }),
  total: undefined,
});

export interface RowRange {
  /** The number of the row to start at, from 0. By default the first, or with `reverse` the last. */
  from?: number;
  reverse?: boolean;
}

/** A block of a result that has not been read yet. */
export interface TableBlock {
  /** The number of its first row in the result. */
  row: number;
  size: number;
  /** Overwrites `room` with the block, and gives those bytes. */
  read(room: ByteWriter): Promise<Buffer>;
}

async function fetchEntries(blobs: Blobs, part: Part): Promise<IndexEntry[]> {
  const index = indexOf(part.run);
  return entriesOf(part, index && (await readExtent(blobs, index)));
}

/** The top of a run's index. Each part of a concatenation is one entry, as large as all its blocks. */
export const readBlockList = (blobs: Blobs, run: Run): Promise<IndexEntry[]> => fetchEntries(blobs, partsOf([run])[0]);

/** The folders of the runs, and of all those that they are made of. */
export async function fetchFolders(
  blobs: Blobs,
  runs: readonly Run[],
  folders = new Set<string>(),
): Promise<Set<string>> {
  for (const run of runs) {
    for (const folder of foldersOf(run)) folders.add(folder);
    if (run.parts) await fetchFolders(blobs, runsIn(await readBlockList(blobs, run)), folders);
  }
  return folders;
}

/** The blocks from the one that holds row `from`. */
export async function* listBlocks(
  blobs: Blobs,
  table: ResultTable,
  { reverse = false, from = reverse ? table.rows - 1 : 0 }: RowRange = {},
): AsyncGenerator<TableBlock> {
  /** `entries` hold the rows of `run`, if they are blocks, and end before row `end`. */
  async function* visit(entries: IndexEntry[], end: number, run?: Run): AsyncGenerator<TableBlock> {
    const needed = entries.filter(({ row }, at) => (reverse ? row <= from : (entries[at + 1]?.row ?? end) > from));
    for (const entry of reverse ? needed.reverse() : needed) {
      if (isPart(entry)) {
        yield* visit(await fetchEntries(blobs, entry), entry.row + entry.run.rows, entry.run);
        continue;
      }
      const read = async (room: ByteWriter): Promise<Buffer> => {
        const bytes = room.reserve(entry.size).subarray(0, entry.size);
        if (run?.inline) bytes.write(run.inline, 'base64');
        else await readExtent(blobs, entry, bytes);
        return bytes;
      };
      yield { row: entry.row, size: entry.size, read };
    }
  }
  yield* visit(partsEndToEnd(table.runs), table.rows);
}

/** Reads the blocks that `listBlocks` gives, each with the number of its first row. Each is valid only until the next is asked for. */
export async function* tableBlocks(
  blobs: Blobs,
  table: ResultTable,
  range?: RowRange,
): AsyncGenerator<{ bytes: Buffer; row: number }> {
  const room = new ByteWriter();
  try {
    for await (const { read, row } of listBlocks(blobs, table, range)) yield { bytes: await read(room), row };
  } finally {
    free(room.bytes);
  }
}

/** The rows from number `from` up to `to`, in lists of at most `most`. */
export async function* rowBatches(
  blobs: Blobs,
  table: ResultTable,
  { from, to }: Range,
  most: number,
): AsyncGenerator<Row[]> {
  for await (const { bytes, row } of tableBlocks(blobs, table, { from })) {
    const cursor = new BlockCursor(bytes);
    let rows: Row[] = [];
    let number = row;
    for (; number < to && cursor.next(); number++) {
      if (number < from || rows.push(rowAt(cursor)) < most) continue;
      yield rows;
      rows = [];
    }
    if (rows.length > 0) yield rows;
    if (number === to) return;
  }
}

export function rowsOf(block: Buffer): Row[] {
  const rows: Row[] = [];
  for (const cursor = new BlockCursor(block); cursor.next(); ) rows.push(rowAt(cursor));
  return rows;
}
