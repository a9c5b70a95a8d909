import { addPart, joinedParts, noTables } from '../../formats/table-parts.ts';
import type { Continuation } from '../../model/input-cursor.ts';
import type { InputOptions } from '../../model/input-options.ts';
import {
  type ChunkNotes,
  FIRST_CANDIDATES,
  leaveOut,
  MOST_ROWS_SUMMED,
  nothingLeftOut,
  type TablePart,
  type TableTop,
} from '../../model/table-findings.ts';
import type { Pass } from '../pass.ts';

/** Gathers the notes on a task's chunks of one table, and hands them in as one part. */
export class TableLog {
  private part: TablePart;
  private isEmpty = true;
  private readonly isJudged: boolean;
  private readonly readsNoNumbers: boolean;

  /** `top` is given if the part starts the file, whose first row is then on `line`. */
  constructor(
    private readonly pass: Pass,
    { schema }: InputOptions,
    { file, line, top, continued }: { file: string; line: number; top?: TableTop; continued?: Continuation },
  ) {
    const continues = continued && true;
    // A file that continues one which has ended is never looked at for totals. A piece of a file continues line 0.
    this.isJudged = !continued?.line;
    this.readsNoNumbers = schema !== undefined && !Object.values(schema).includes('number');
    const leftOut = nothingLeftOut();
    const above = top ? (top.headerLine ?? line) - 1 : 0;
    if (above > 0) leaveOut(leftOut, 1, above, 'above the header');
    this.part = { file, position: pass.splitPosition ?? 0, from: line, to: line, top, continues, rows: 0, leftOut };
  }

  /** Notes for the next chunk. One that is `nearEnd` of its file may hold the last rows. */
  notes(nearEnd = false): ChunkNotes {
    const { rows, figures } = this.part;
    const sums = !this.readsNoNumbers || rows <= MOST_ROWS_SUMMED;
    const first = sums ? FIRST_CANDIDATES - (figures?.first.length ?? 0) : 0;
    return { rows: 0, leftOut: nothingLeftOut(), wanted: { first, last: nearEnd, sums } };
  }

  /** Takes the notes on the lines up to `to`. */
  add({ rows, leftOut, figures }: ChunkNotes, to: number): void {
    const kept = figures && this.isJudged ? { ...figures, isLimited: this.readsNoNumbers } : undefined;
    this.part = joinedParts(this.part, { ...this.part, to, rows, leftOut, figures: kept });
    this.isEmpty = false;
  }

  handIn(ends: boolean): void {
    if (this.isEmpty && !ends) return;
    this.pass.found.tables ??= noTables();
    addPart(this.pass.found.tables, { ...this.part, ends });
  }
}
