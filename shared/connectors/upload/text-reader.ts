import { StoredContent } from '../../formats/content.ts';
import type { Format } from '../../formats/format.ts';
import { formatOf, layoutOf } from '../../formats/registry.ts';
import { checkUtf8 } from '../../formats/text/encoding.ts';
import type { SplitPoint } from '../../model/input-cursor.ts';
import type { Chunk } from '../../model/input-options.ts';
import { readRange } from '../../store/blob-io.ts';
import type { Pass } from '../pass.ts';
import type { TextFile } from './chunker.ts';
import { FileSplitter } from './file-splitter.ts';
import { lineAt } from './split-list.ts';
import type { UploadTask } from './task.ts';

/** How much of a text that is being unpacked stays in memory behind the chunk, for `Chunk.before`. */
const KEPT_BYTES = 1 << 20;
/** How far back a file's last row is looked for, if a task has met only blank ones. */
const LAST_ROW_BYTES = 1 << 16;

/** Converts between the positions of a stage and the offsets of a text. */
export interface Scale {
  /** A record belongs to the last position whose offset is not past the record's start. */
  offsetOf(position: number): number;
  /** The first position whose offset is this one or more. */
  positionOf(offset: number): number;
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
    const { content, skipBytes } = this.text;
    for (let point = start; ; ) {
      const left = scale.offsetOf(pass.to) - point.position;
      if (left <= 0) return point;
      const next = await splitter.next(point, Math.min(left, pass.chunkBytes ?? splitter.chunkBytes));
      if (!next) return undefined;
      if (next.position === point.position) {
        if (this.format.readsEmptyFiles && point.position === skipBytes) await pass.map?.(this.chunk(point, next));
        return point;
      }
      if (content.whole && (await content.reach(next.position + 1)) === next.position) this.checkEnd(point, next);
      const lastLine = await pass.map?.(this.chunk(point, next));
      const end = lastLine === undefined ? next : splitter.after(point, next, lastLine);
      pass.found.textBytes += end.position - point.position;
      point = end;
      splitter.release(point);
      pass.reach(scale.positionOf(point.position), !(content instanceof StoredContent));
    }
  }

  private chunk(point: SplitPoint, next: SplitPoint): Chunk {
    const { file, content, skipBytes, firstLine } = this.text;
    const { position, line } = point;
    const bytes = content.read(position, next.position);
    checkUtf8(bytes, file, () => {
      if (line || !(content instanceof StoredContent)) return line;
      const { extents, start } = content;
      return lineAt(this.task.io, { file, extents, start: start + skipBytes, firstLine }, start + position);
    });
    return { bytes, file, line, before: (length) => this.before(position, length), ...layoutOf(point) };
  }

  private before(position: number, length: number): Buffer {
    const { content, skipBytes } = this.text;
    const from = Math.max(skipBytes, position - length);
    return content instanceof StoredContent
      ? readRange(this.task.io, content.extents, content.start + from, content.start + position)
      : Buffer.from(content.read(Math.max(from, position - KEPT_BYTES), position));
  }

  /** Checks how the text ends before its last chunk is mapped, so that this is the fault that the user hears of. */
  private checkEnd(point: SplitPoint, end: SplitPoint): void {
    const { format, text } = this;
    if (text.continued || !format.checkEnd) return;
    const judged = { ...(end.totalsLine === undefined ? point : end) };
    if (end.totalsLine === undefined) {
      const earlier = this.before(point.position, Math.min(LAST_ROW_BYTES, point.position - this.first.position));
      format.noteChunk?.(earlier, judged, this.task.format);
    }
    format.checkEnd(text.file, judged);
  }
}
