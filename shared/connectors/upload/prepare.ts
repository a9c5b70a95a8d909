import { findColumn } from '../../columns/names.ts';
import type { Member } from '../../formats/archives/archive.ts';
import { StoredContent } from '../../formats/content.ts';
import { columnsOf, formatOf } from '../../formats/registry.ts';
import { type FileKind, HEAD_BYTES } from '../../formats/sniff.ts';
import { InputError } from '../../model/failure.ts';
import type { InputBatch, InputFile } from '../../model/input.ts';
import type { Continuation, InputCursor, PartialState, Prepared, SplitPoint } from '../../model/input-cursor.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import { Chunker, type TextFile } from './chunker.ts';
import { FileEnds } from './file-ends.ts';
import { FileOpener } from './file-opener.ts';
import { FileSplitter, firstPointOf } from './file-splitter.ts';
import { PartialFile, type PieceEnding } from './partial-file.ts';
import { rowConverterOf } from './row-file.ts';
import type { FileSplit } from './split-list.ts';
import { contentAt, type UploadTask } from './task.ts';

const MOST_READ_BYTES = 1 << 26;
const MOST_SPLITS = 1 << 16;
/**
 * A file is large if it has this share of its batch, or this many bytes. Only then is it worth a look before it is mapped,
 * and only one of the least size is worth a note in the ledger.
 */
const LARGE_FILE = { share: 1 / 16, bytes: 1 << 26, leastNotedBytes: 1 << 16 };
/** The last bytes that have arrived of a file are not listed yet, so that the records which start before them can end. */
const UNLISTED_BYTES = 1 << 14;
/** A file that arrives in pieces takes up room in the ledger until it ends. */
const MOST_PARTIAL_FILES = 256;

const BATCH_START = { offset: 0, file: 0, expandedBytes: 0, archiveEntries: 0 };

export const firstCursor = (): InputCursor => ({ batch: 1, ...BATCH_START, ends: [] });

/** Why listing stopped: the batch has `ended`, it is `waiting` for bytes to arrive, or it was `paused` so that mapping can begin. */
type Outcome = 'ended' | 'waiting' | 'paused';

interface StoredFile {
  file: string;
  content: StoredContent;
  found?: boolean;
  continued?: Continuation;
}

/**
 * Lists the splits of uploaded files, and leaves the reading of them to the tasks that map. It looks only at the top of a
 * large file and at a large zip file's directory, unless a file depends on those before it: a stream's file may be
 * continued, and a table's columns may be spelled as in the table before.
 */
export function prepare(task: UploadTask): Promise<Prepared> {
  return new Preparation(task, { ...firstCursor(), ...task.cursor }).run();
}

class Preparation {
  private readonly window: BlobWindow;
  private readonly chunker: Chunker;
  private readonly opener: FileOpener;
  private readonly ends: FileEnds;
  /** Whether records have all of a table's columns, under names that the step has not spelled itself. */
  private readonly followsSpelling: boolean;
  private pieces = 0;
  private inspected = 0;
  private readBytes = 0;

  constructor(
    private readonly task: UploadTask,
    private readonly cursor: InputCursor,
  ) {
    this.window = new BlobWindow(task.io);
    this.chunker = new Chunker(task, this.cursor.columns);
    this.opener = new FileOpener(task, cursor, async (text) => (await this.chunker.add(text)).point);
    this.ends = new FileEnds(task.io, this.cursor);
    this.followsSpelling = ['csv', 'table'].includes(task.format.records) && !task.format.schema;
    // These are changed in place, and the task's cursor must stay as it is.
    this.cursor.partialFiles &&= structuredClone(this.cursor.partialFiles);
  }

  async run(): Promise<Prepared> {
    const { cursor, task, chunker } = this;
    let outcome: Outcome = 'ended';
    while (cursor.batch <= task.through) {
      outcome = await this.prepareBatch(task.batch(cursor.batch));
      if (outcome !== 'ended') break;
      Object.assign(cursor, BATCH_START, { batch: cursor.batch + 1 });
      if (this.shouldPause()) break;
    }
    if (task.closes && cursor.batch > task.through) {
      for (const partial of cursor.partialFiles ?? []) await this.addPiece(partial, 'interrupted');
    }
    this.ends.save(task.folder);
    if (chunker.columns.length > 0) cursor.columns = chunker.columns;
    const { files, skipped, skippedCount } = this.opener;
    return {
      cursor,
      starved: outcome === 'waiting',
      span: chunker.close(),
      chunks: chunker.splits.count,
      files,
      skipped,
      skippedCount,
    };
  }

  private shouldPause(): boolean {
    return this.task.shouldStop() || this.readBytes >= MOST_READ_BYTES || this.chunker.splits.count >= MOST_SPLITS;
  }

  private async prepareBatch(batch: InputBatch): Promise<Outcome> {
    const { files, accepted } = batch;
    const { cursor } = this;
    while (cursor.file < files.length) {
      const file = files[cursor.file];
      const content = contentAt(this.window, batch, cursor.file);
      const feedsThisInput = file.input === undefined || file.input === this.task.input;
      const outcome = feedsThisInput
        ? await this.prepareFile(file, content, batch)
        : content.whole
          ? 'ended'
          : 'waiting';
      if (outcome !== 'ended') return outcome;
      cursor.file++;
      cursor.offset = file.offset + content.size;
      if (cursor.file < files.length && this.shouldPause()) return 'paused';
    }
    return accepted ? 'ended' : 'waiting';
  }

  private async prepareFile(input: InputFile, content: StoredContent, batch: InputBatch): Promise<Outcome> {
    const { cursor, task } = this;
    const file = (input.continues === 'latest' && (cursor.latestPartial ?? cursor.ends.at(-1)?.file)) || input.name;
    const partial = this.partialFor(file);
    // A new file that takes the name of a partial one ends it.
    if (partial && !input.continues) await this.addPiece(partial, 'end');
    const continued = input.continues && !partial ? this.ends.get(file) : undefined;
    if (input.more !== undefined || (partial && input.continues)) {
      const current = this.partialFor(file) ?? this.beginPartial(file, input.found, continued);
      await this.addPiece(current, input.more ? 'more' : 'end', content);
      return 'ended';
    }

    const source = { file, content, found: input.found, continued };
    const largeBytes = Math.min(LARGE_FILE.bytes, batch.size * LARGE_FILE.share);
    if (cursor.partly) return this.addPlain(source, input, cursor.partly, cursor.offset - input.offset);
    if (task.stream || this.followsSpelling) this.readBytes += content.size;
    else if (content.whole && content.size < largeBytes) {
      this.chunker.splits.add(this.splitOf(source));
      return 'ended';
    }

    if (!content.whole && content.size < HEAD_BYTES) return 'waiting';
    const kind = await this.opener.identify(source, content.read(0, await content.reach(HEAD_BYTES)));
    if (kind.kind === 'text' && kind.encoding === 'utf-8') {
      const { skipBytes } = kind;
      const cut = await this.readTop({ ...source, skipBytes });
      return cut ? this.addPlain(source, input, { skipBytes, cut }, cut.position) : 'waiting';
    }
    if (!content.whole) return 'waiting';
    if (rowConverterOf(kind, task)) this.chunker.splits.add(this.splitOf(source));
    else await this.addPacked(source, kind, Math.max(largeBytes, LARGE_FILE.leastNotedBytes));
    return 'ended';
  }

  private splitOf({ content, ...origin }: StoredFile): Omit<FileSplit, 'isDivisible'> {
    const { extents, start, size } = content;
    return { ...origin, extents, start, length: size, size: Math.max(1, size), batch: this.cursor.batch };
  }

  /** Lists a file of UTF-8 from `offset`, as far as it has arrived. */
  private async addPlain(
    source: StoredFile,
    input: InputFile,
    partly: NonNullable<InputCursor['partly']>,
    offset: number,
  ): Promise<Outcome> {
    const { cursor, chunker } = this;
    const { skipBytes, cut: first } = partly;
    const { whole, size } = source.content;
    const split = { ...this.splitOf(source), opened: { offset, first, skipBytes } };
    if (!whole) {
      const end = Math.max(offset, size - UNLISTED_BYTES);
      if (end > offset) chunker.splits.add({ ...split, size: end - offset, arriving: cursor.file });
      Object.assign(cursor, { partly, offset: input.offset + end });
      return 'waiting';
    }
    chunker.splits.add({ ...split, size: Math.max(1, size - offset) });
    cursor.partly = undefined;
    this.opener.files++;
    if (this.task.stream) this.rememberEnd(source.file, await this.endOf({ ...source, skipBytes }, first));
    return 'ended';
  }

  /** Lists a file that must be unpacked or decoded. Each entry of a zip file is a split of its own. */
  private async addPacked(source: StoredFile, kind: FileKind, largeBytes: number): Promise<void> {
    const { chunker, followsSpelling } = this;
    const members = kind.kind === 'archive' ? await this.opener.members(source, kind.archive) : undefined;
    for await (const member of members ?? [undefined]) {
      const size = Math.max(1, member?.size ?? source.content.size);
      const earlierColumns = followsSpelling ? chunker.columns : undefined;
      chunker.splits.add({ ...this.splitOf(source), size, member, earlierColumns }, size >= largeBytes);
      const mayBeContinued = this.task.stream && !member && (kind.kind === 'archive' || kind.kind === 'text');
      if (followsSpelling || mayBeContinued) this.rememberEnd(source.file, await this.inspect({ ...source, member }));
    }
  }

  /** Reads as much of a packed file as later files depend on, and stores none of it. */
  private async inspect(source: StoredFile & { member?: Member }): Promise<Continuation | undefined> {
    const task = { ...this.task, folder: `${this.task.folder}/inspected-${this.inspected++}` };
    if (formatOf(task.format, {}).hasNoRecords) return { line: 0 };
    const opener: FileOpener = new FileOpener(task, { expandedBytes: 0, archiveEntries: 0 }, async (text) => {
      const first = (await this.readTop(text)) as SplitPoint;
      if (text.file !== source.file) return undefined;
      return task.stream ? this.endOf(text, first) : opener.stop();
    });
    return opener.readUntilStopped(source);
  }

  private async readTop(text: TextFile): Promise<SplitPoint | undefined> {
    const first = await firstPointOf(this.task, text, this.chunker.columns);
    this.chunker.columns = (first && columnsOf(first)) ?? this.chunker.columns;
    return first;
  }

  private async endOf(text: TextFile, first: SplitPoint): Promise<Continuation | undefined> {
    const format = formatOf(this.task.format, first);
    return format.hasNoRecords
      ? first
      : new FileSplitter(this.task, format, text).skip(first, Number.POSITIVE_INFINITY);
  }

  private partialFor(file: string): PartialState | undefined {
    return this.cursor.partialFiles?.find((partial) => partial.file === file);
  }

  private beginPartial(file: string, found: boolean | undefined, carried: Continuation | undefined): PartialState {
    const others = this.cursor.partialFiles ?? [];
    if (others.length >= MOST_PARTIAL_FILES) {
      const cause = `a stream takes at most ${MOST_PARTIAL_FILES} files in pieces at a time`;
      throw new InputError(`${file}: ${cause}. End each file by sending its last piece with more=false.`, { file });
    }
    const partial: PartialState = { file, found, carried, head: '', raw: [] };
    this.cursor.partialFiles = [...others, partial];
    return partial;
  }

  private async addPiece(
    partial: PartialState,
    ending: PieceEnding,
    piece = new StoredContent(this.window, [], 0, 0),
  ): Promise<void> {
    const { cursor, task } = this;
    const pieceTask = { ...task, folder: `${task.folder}/piece-${this.pieces++}` };
    const end = await new PartialFile(pieceTask, this.opener, this.chunker, partial, ending).add(piece);
    cursor.latestPartial = ending === 'more' ? partial.file : undefined;
    if (ending !== 'more') cursor.partialFiles = cursor.partialFiles?.filter((other) => other !== partial);
    if (end) this.ends.set(partial.file, end);
  }

  /** Refuses bare rows that were sent under a new name, since the first of them would be lost as a header. */
  private checkHeader(file: string, columns: readonly string[]): void {
    const { batch, ends } = this.cursor;
    const earlier = ends.flatMap((end) => columnsOf(end) ?? []);
    if (batch === 1 || earlier.length === 0 || this.task.format.headerRow !== undefined) return;
    if (columns.some((name) => findColumn(earlier, name) >= 0)) return;
    const cause = "its first row names none of the stream's columns, so it may be a row of data";
    const remedy =
      'Send rows that have no header with no name, or with continues=true. For unlike files, set header-row';
    throw new InputError(`${file}: ${cause}. ${remedy}.`, { file });
  }

  /** Records how a file of a stream ended, since a later batch may continue it. */
  private rememberEnd(file: string, end: Continuation | undefined): void {
    if (!end || !this.task.stream) return;
    const columns = columnsOf(end);
    if (columns) this.checkHeader(file, columns);
    this.cursor.latestPartial = undefined;
    this.ends.set(file, end);
  }
}
