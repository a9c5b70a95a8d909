import { StoredContent } from '../../formats/content.ts';
import type { Format } from '../../formats/format.ts';
import { formatOf, layoutOf } from '../../formats/registry.ts';
import { checkUtf8 } from '../../formats/text/encoding.ts';
import type { SplitPoint } from '../../model/input-cursor.ts';
import type { Chunk } from '../../model/input-options.ts';
import type { Range } from '../../model/ranges.ts';
import { type ChunkNotes, nothingLeftOut } from '../../model/table-findings.ts';
import { readRange } from '../../store/blob-io.ts';
import type { Pass } from '../pass.ts';
import type { TextFile } from './chunker.ts';
import { FileSplitter } from './file-splitter.ts';
import { lineAt } from './split-list.ts';
import { TableLog } from './table-log.ts';
import type { UploadTask } from './task.ts';

/** How much of a text that is being unpacked stays in memory behind the chunk, for `Chunk.before`. */
const KEPT_BYTES = 1 << 20;
/** A table's last rows are looked for only in the chunks that end this near to its end. */
const LAST_ROWS_BYTES = 1 << 16;

/** Converts between the positions of a stage and the offsets of a text. */
export interface Scale {
  /** A record belongs to the last position whose offset is not past the record's start. */
  offsetOf(position: number): number;
  /** The first position whose offset is this one or more. */
  positionOf(offset: number): number;
}

/** The first position in a range whose offset is this one or more. */
export function firstPositionAt(offset: number, offsetOf: Scale['offsetOf'], range: Range): number {
  let { from: least, to: most } = range;
  while (least < most) {
    const middle = Math.floor((least + most) / 2);
    if (offsetOf(middle) >= offset) most = middle;
    else least = middle + 1;
  }
  return least;
}

/** Cuts one text into chunks, and has a task map those in its range. */
export class TextReader {
  readonly format: Format;
  readonly splitter: FileSplitter;

  /** `first` is the point of the text's first record. */
  constructor(
    private readonly task: UploadTask,
    private readonly pass: Pass,
    private readonly text: TextFile,
    private readonly first: SplitPoint,
  ) {
    this.format = formatOf(task.format, first);
    this.splitter = new FileSplitter(task, this.format, text, KEPT_BYTES);
  }

  /** Maps from `start` to the end of the range or of the text, and returns that point. Returns nothing if bytes have yet to arrive. */
  async map(start: SplitPoint, scale: Scale): Promise<SplitPoint | undefined> {
    const { pass, splitter } = this;
    const { content, skipBytes, continued } = this.text;
    const log = this.logFrom(start);
    for (let point = start; ; ) {
      const left = scale.offsetOf(pass.to) - point.position;
      if (left <= 0) {
        log?.handIn(false);
        return point;
      }
      const found = await splitter.chunkEnd(point, Math.min(left, pass.chunkBytes ?? splitter.chunkBytes));
      if (!found) return undefined;
      if (found.end === point.position) {
        if (this.format.readsEmptyFiles && point.position === skipBytes) await pass.map?.(this.chunk(point, found.end));
        log?.handIn(!continued);
        return point;
      }
      const farEnd = found.end + LAST_ROWS_BYTES;
      const notes = log?.notes((await content.reach(farEnd)) < farEnd);
      const chunk = this.chunk(point, found.end, notes);
      const lastLine = await pass.map?.(chunk);
      const end =
        lastLine === undefined
          ? splitter.pointAt(point, found, chunk.nextLine)
          : splitter.after(point, found.end, lastLine);
      if (log && notes) log.add(lastLine === undefined ? notes : this.notesUpTo(point, end, notes), end.line);
      pass.found.textBytes += end.position - point.position;
      point = end;
      splitter.release(point);
      pass.reach(scale.positionOf(point.position), !(content instanceof StoredContent));
    }
  }

  /** Gives nothing unless the text is a table. */
  private logFrom({ line, position, csv, isJson, madeFrom }: SplitPoint): TableLog | undefined {
    const { file, continued } = this.text;
    if (!csv && !isJson) return undefined;
    const isTop = position === this.first.position && line === (csv ? csv.firstLine : 1);
    const format = madeFrom ?? (csv ? 'csv' : 'json');
    const top = {
      format,
      headerLine: csv?.headerLine,
      delimiter: format === 'csv' ? csv?.delimiter : undefined,
    } as const;
    return new TableLog(this.pass, this.task.format, { file, line, top: isTop ? top : undefined, continued });
  }

  /** The reader of a chunk that was interrupted may have read ahead, so its notes are taken again. */
  private notesUpTo(point: SplitPoint, end: SplitPoint, { rows, wanted }: ChunkNotes): ChunkNotes {
    const notes = { rows, wanted, leftOut: nothingLeftOut() };
    this.format.skim?.(this.chunk(point, end.position, notes));
    return notes;
  }

  private chunk(point: SplitPoint, end: number, notes?: ChunkNotes): Chunk {
    const { file, content, skipBytes, firstLine } = this.text;
    const { position, line } = point;
    const bytes = content.read(position, end);
    const lineOfStart = (): number => {
      if (line || !(content instanceof StoredContent)) return line;
      const { extents, start } = content;
      return lineAt(this.task.io, { file, extents, start: start + skipBytes, firstLine }, start + position);
    };
    if (!this.format.isBinary) checkUtf8(bytes, file, lineOfStart);
    const totals = point.totals && structuredClone(point.totals);
    return { bytes, file, line, notes, totals, before: (length) => this.before(position, length), ...layoutOf(point) };
  }

  private before(position: number, length: number): Buffer {
    const { content, skipBytes } = this.text;
    const from = Math.max(skipBytes, position - length);
    return content instanceof StoredContent
      ? readRange(this.task.io, content.extents, content.start + from, content.start + position)
      : Buffer.from(content.read(Math.max(from, position - KEPT_BYTES), position));
  }
}
