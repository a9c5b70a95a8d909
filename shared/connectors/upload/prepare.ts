import { findColumn } from '../../columns/names.ts';
import { StoredContent } from '../../formats/content.ts';
import { FileFault } from '../../formats/faults.ts';
import { columnsOf } from '../../formats/registry.ts';
import { HEAD_BYTES } from '../../formats/sniff.ts';
import { checkUtf8, withoutLastCharacter } from '../../formats/text/encoding.ts';
import { InputError } from '../../model/failure.ts';
import type { InputBatch, InputFile } from '../../model/input.ts';
import type { Continuation, InputCursor, PartialState, Prepared } from '../../model/input-cursor.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import { MAX_BLOB_BYTES } from '../../store/store.ts';
import { Chunker, type Outcome } from './chunker.ts';
import { FileEnds } from './file-ends.ts';
import { FileOpener } from './file-opener.ts';
import { PartialFile, type PieceEnding } from './partial-file.ts';
import { contentAt, type UploadTask } from './task.ts';

const MOST_READ_BYTES = 1 << 26;
const EARLY_CHECK_BYTES = 1 << 18;
const MOST_SPLITS = 4096;
/** A file that arrives in pieces takes up room in the ledger until it ends. */
const MOST_PARTIAL_FILES = 256;

const BATCH_START = { offset: 0, file: 0, expandedBytes: 0, archiveEntries: 0 };

/**
 * Lists the splits of uploaded files. After reading 64 MB or listing 4,096 splits it returns, so that mapping can begin.
 * It can only stop between two files, or between two chunks of a file that needs no unpacking or decoding.
 */
export async function prepare(task: UploadTask): Promise<Prepared> {
  const cursor: InputCursor = { batch: 1, ...BATCH_START, ends: [], ...task.cursor, awaitsUpload: undefined };
  const idle = { starved: true, chunks: 0, files: 0, skipped: [], skippedCount: 0 };
  const waiting: Prepared = { ...idle, cursor: { ...cursor, awaitsUpload: true } };
  if (task.cursor?.awaitsUpload && !task.batch(task.through).accepted) return waiting;
  const preparation = new Preparation(task, cursor);
  try {
    return await preparation.run();
  } catch (error) {
    if (error instanceof FileFault && preparation.expectsMoreFiles) return waiting;
    throw error;
  }
}

class Preparation {
  /** Whether the current file is followed by others, in a batch that is still arriving. */
  expectsMoreFiles = false;
  private readonly window: BlobWindow;
  private readonly chunker: Chunker;
  private readonly opener: FileOpener;
  private readonly ends: FileEnds;
  private pieces = 0;

  constructor(
    private readonly task: UploadTask,
    private readonly cursor: InputCursor,
  ) {
    this.window = new BlobWindow(task.io);
    this.chunker = new Chunker(task, this.cursor.columns);
    this.opener = new FileOpener(task, cursor, async (text) => (await this.chunker.add(text)).point);
    this.ends = new FileEnds(task.io, this.cursor);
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
      chunks: chunker.splits.chunks,
      files,
      skipped,
      skippedCount,
    };
  }

  private shouldPause(): boolean {
    const { size, chunks } = this.chunker.splits;
    // A large chunk is split without being read, apart from the one blob in which it ends.
    const readBytes = Math.min(size, chunks * MAX_BLOB_BYTES);
    return this.task.shouldStop() || readBytes >= MOST_READ_BYTES || chunks >= MOST_SPLITS;
  }

  private async prepareBatch(batch: InputBatch): Promise<Outcome> {
    const { files, accepted } = batch;
    const { cursor } = this;
    while (cursor.file < files.length) {
      const file = files[cursor.file];
      const content = contentAt(this.window, batch, cursor.file);
      this.expectsMoreFiles = !accepted && cursor.file + 1 < files.length;
      const feedsThisInput = file.input === undefined || file.input === this.task.input;
      const outcome = feedsThisInput ? await this.prepareFile(file, content) : content.whole ? 'ended' : 'waiting';
      if (outcome !== 'ended') return outcome;
      cursor.file++;
      cursor.offset = file.offset + content.size;
      if (cursor.file < files.length && this.shouldPause()) return 'paused';
    }
    return accepted ? 'ended' : 'waiting';
  }

  private async prepareFile(input: InputFile, content: StoredContent): Promise<Outcome> {
    const { cursor, opener } = this;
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

    let skipBytes = cursor.partly?.skipBytes;
    if (skipBytes === undefined) {
      if (!content.whole && content.size < HEAD_BYTES) return 'waiting';
      const source = { file, content, found: input.found, continued };
      const kind = await opener.identify(source, content.read(0, await content.reach(HEAD_BYTES)));
      if (kind.kind !== 'text' || kind.encoding !== 'utf-8') {
        if (!content.whole) return 'waiting';
        this.rememberEnd(file, await opener.read(source));
        return 'ended';
      }
      skipBytes = kind.skipBytes;
      if (this.expectsMoreFiles) {
        // If a map task found a bad byte, the job would fail before the other files had arrived and could be checked.
        checkUtf8(withoutLastCharacter(content.read(0, await content.reach(EARLY_CHECK_BYTES))), file);
      }
    }

    const text = { file, content, skipBytes, continued };
    const { outcome, point } = await this.chunker.add(text, cursor.partly?.cut, () => this.shouldPause());
    cursor.partly = point && outcome !== 'ended' ? { skipBytes, cut: point } : undefined;
    cursor.offset = input.offset + (point?.position ?? 0);
    if (outcome === 'ended') {
      opener.files++;
      this.rememberEnd(file, point);
    }
    return outcome;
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
