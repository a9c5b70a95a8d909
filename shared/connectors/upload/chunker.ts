import { type Content, StoredContent } from '../../formats/content.ts';
import { columnsOf, formatOf, layoutOf } from '../../formats/registry.ts';
import { hasTop, readTop, TOP_BYTES } from '../../formats/top.ts';
import type { Continuation, SplitPoint } from '../../model/input-cursor.ts';
import type { FileLayout } from '../../model/input-options.ts';
import { BlockingExtentWriter } from '../../store/blob-window.ts';
import type { Extent } from '../../store/extent.ts';
import { FileSplitter } from './file-splitter.ts';
import { SplitListWriter, type StoredText } from './split-list.ts';
import type { UploadTask } from './task.ts';

const CHUNK_BYTES = 1 << 16;
/** A format with no records is split without being read, so its chunks can be much larger. */
const UNREAD_CHUNK_BYTES = 1 << 23;
/** Text that is being unpacked stays in memory until its chunk ends, so its chunks are smaller. */
const UNREAD_STREAMED_CHUNK_BYTES = 1 << 20;

/** A file in UTF-8. */
export interface TextFile {
  file: string;
  content: Content;
  /** The length of its byte-order mark. */
  skipBytes: number;
  /** How the earlier file of a stream ended, if this one continues it. */
  continued?: Continuation;
  /** The number of the content's first line, if the content is not the start of the file. */
  firstLine?: number;
  /** What is known of the layout before the top is read, as for a converted file. */
  layout?: FileLayout;
}

/** Why splitting stopped: the input has `ended`, it is `waiting` for bytes to arrive, or it was `paused` on request. */
export type Outcome = 'ended' | 'waiting' | 'paused';

/** Divides text files into chunks, and lists a split for each. Text that is not in the store yet is written there. */
export class Chunker {
  readonly splits: SplitListWriter;
  private readonly written: BlockingExtentWriter;
  private readonly writtenExtents: Extent[];

  /** `columns` are those of the latest table. The next table spells its column names in the same way. */
  constructor(
    private readonly task: UploadTask,
    public columns: readonly string[] = [],
  ) {
    this.splits = new SplitListWriter(task.io, `${task.folder}/splits`);
    this.written = new BlockingExtentWriter(task.io, `${task.folder}/text`);
    this.writtenExtents = [this.written.extent];
  }

  /**
   * Splits a file from `from`, or else from its start, and asks `mayPause` after each chunk. The returned `point` is
   * where to go on from. It is left out if the top of the file has not arrived.
   */
  async add(
    text: TextFile,
    from?: SplitPoint,
    mayPause?: () => boolean,
  ): Promise<{ outcome: Outcome; point?: SplitPoint }> {
    const { file, content, skipBytes, continued, firstLine } = text;
    let point = from ?? (await this.firstPoint(text));
    if (!point) return { outcome: 'waiting' };
    this.columns = columnsOf(point) ?? this.columns;

    const format = formatOf(this.task.format, point);
    const inPlace = content instanceof StoredContent;
    const unreadBytes = inPlace ? UNREAD_CHUNK_BYTES : UNREAD_STREAMED_CHUNK_BYTES;
    const chunkBytes = this.task.chunkSize ?? (format.hasNoRecords ? unreadBytes : CHUNK_BYTES);
    const splitter = new FileSplitter(this.task, format, text, chunkBytes);
    // Adding `origin` to a position in the file gives its position in the extents.
    const origin = inPlace ? content.start : this.written.extent.size - point.position;
    const stored: StoredText = inPlace
      ? { file, extents: content.extents, start: origin + skipBytes, firstLine, ...layoutOf(point) }
      : { file, extents: this.writtenExtents, start: this.written.extent.size, ...layoutOf(point) };
    for (;;) {
      const next: SplitPoint | undefined = await splitter.next(point);
      if (!next) return { outcome: 'waiting', point };
      if (next.position === point.position) break;
      if (!inPlace) this.written.append(content.read(point.position, next.position));
      content.release(next.position);
      this.splits.add(stored, origin + point.position, next.position - point.position, point.line);
      point = next;
      if (!mayPause) this.task.shouldStop();
      else if (mayPause()) return { outcome: 'paused', point };
    }
    if (format.readsEmptyFiles && point.position === skipBytes) this.splits.add(stored, stored.start, 0, point.line);
    if (!continued) format.checkEnd?.(file, point);
    return { outcome: 'ended', point };
  }

  close(): { index: Extent; size: number } | undefined {
    this.written.close();
    return this.splits.close();
  }

  private async firstPoint({ file, content, skipBytes, continued, layout }: TextFile): Promise<SplitPoint | undefined> {
    const { format, stream } = this.task;
    const wanted = skipBytes + (hasTop(format) ? TOP_BYTES : 0);
    const end = await content.reach(wanted);
    if (end < wanted && !content.whole) return undefined;
    const bytes = content.read(skipBytes, end);
    const point = readTop({ file, bytes, inStream: stream, continued, earlierColumns: this.columns }, format);
    return { ...point, ...layout, position: skipBytes + point.position };
  }
}
