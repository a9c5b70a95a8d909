import { addPart, joinedParts, noTables } from '../../formats/table-parts.ts';
import {
  type ChunkNotes,
  FIRST_CANDIDATES,
  leaveOut,
  nothingLeftOut,
  type TablePart,
  type TableTop,
} from '../../model/table-findings.ts';
import type { Pass } from '../pass.ts';

/** Gathers the notes on a task's chunks of one table, and hands them in as one part. */
export class TableLog {
  private part: TablePart;
  private isEmpty = true;

  /** `top` is given if the part starts the file, whose first row is then on `line`. */
  constructor(
    private readonly pass: Pass,
    { file, line, top, continues }: { file: string; line: number; top?: TableTop; continues?: boolean },
  ) {
    const leftOut = nothingLeftOut();
    const above = top ? (top.headerLine ?? line) - 1 : 0;
    if (above > 0) leaveOut(leftOut, 1, above, 'above the header');
    this.part = { file, position: pass.splitPosition ?? 0, from: line, to: line, top, continues, rows: 0, leftOut };
  }

  /** Notes for the next chunk. One that is `nearEnd` of its file may hold the last rows. */
  notes(nearEnd = false): ChunkNotes {
    const firstWanted = FIRST_CANDIDATES - (this.part.figures?.first.length ?? 0);
    return { rows: 0, leftOut: nothingLeftOut(), wanted: { first: firstWanted, last: nearEnd } };
  }

  /** Takes the notes on the lines up to `to`. */
  add({ rows, leftOut, figures }: ChunkNotes, to: number): void {
    this.part = joinedParts(this.part, { ...this.part, to, rows, leftOut, figures });
    this.isEmpty = false;
  }

  handIn(ends: boolean): void {
    if (this.isEmpty && !ends) return;
    this.pass.found.tables ??= noTables();
    addPart(this.pass.found.tables, { ...this.part, ends });
  }
}
