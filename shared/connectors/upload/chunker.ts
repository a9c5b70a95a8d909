import { type Content, StoredContent } from '../../formats/content.ts';
import { columnsOf, formatOf } from '../../formats/registry.ts';
import type { Continuation, Prepared, SplitPoint } from '../../model/input-cursor.ts';
import type { FileLayout } from '../../model/input-options.ts';
import { BlockingExtentWriter } from '../../store/blob-window.ts';
import type { Extent } from '../../store/extent.ts';
import { FileSplitter, firstPointOf } from './file-splitter.ts';
import { SplitListWriter } from './split-list.ts';
import type { UploadTask } from './task.ts';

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

/**
 * Lists the whole records of a file that a stream receives in pieces. No task could open such a file again, so text that is
 * not in the store yet is written there.
 */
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
   * Lists a file from `from`, or else from its start. The returned `point` is where to go on from. It is left out if the top
   * of the file has not arrived.
   */
  async add(text: TextFile, from?: SplitPoint): Promise<{ point?: SplitPoint }> {
    const { task, written } = this;
    const { file, content, skipBytes, continued, firstLine } = text;
    const first = from ?? (await firstPointOf(task, text, this.columns));
    if (!first) return {};
    this.columns = columnsOf(first) ?? this.columns;

    const format = formatOf(task.format, first);
    const splitter = new FileSplitter(task, format, text);
    const inPlace = content instanceof StoredContent;
    const stored = inPlace
      ? { extents: content.extents, start: content.start }
      : { extents: this.writtenExtents, start: written.extent.size - first.position };
    let point = first;
    for (let next = await splitter.next(point); next && next !== point; next = await splitter.next(point)) {
      if (!inPlace) written.append(content.read(point.position, next.position));
      splitter.release(next);
      task.shouldStop();
      point = next;
    }
    const ends = content.whole && !continued;
    // The last split of a table is listed even if it is empty, since its task reports that the file has ended.
    if (
      point !== first ||
      (ends && format.batchReader) ||
      (content.whole && format.readsEmptyFiles && point.position === skipBytes)
    ) {
      const opened = { offset: first.position, first, skipBytes: inPlace ? skipBytes : first.position, firstLine };
      const size = Math.max(1, point.position - first.position);
      // A split that does not end its file is marked as a continuation, which turns off the checks of a file's end.
      this.splits.add({
        file,
        ...stored,
        length: point.position,
        size,
        batch: task.through,
        continued: ends ? undefined : { line: 0 },
        opened,
      });
    }
    return { point };
  }

  close(): Prepared['span'] {
    this.written.close();
    return this.splits.close();
  }
}
