import { isUtf8 } from 'node:buffer';
import { findColumn } from '../../columns/names.ts';
import { StoredContent } from '../../formats/content.ts';
import { FileFault } from '../../formats/faults.ts';
import { HEAD_BYTES } from '../../formats/sniff.ts';
import { notUtf8, withoutLastCharacter } from '../../formats/text/encoding.ts';
import { InputError } from '../../model/failure.ts';
import type { InputBatch, InputFile } from '../../model/input.ts';
import type { Continuation, InputCursor, PartialState, Prepared } from '../../model/input-cursor.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import { MAX_BLOB_BYTES } from '../../store/store.ts';
import { type Chunked, Chunker, type ChunkSettings } from './chunker.ts';
import { FileEnds } from './file-ends.ts';
import { FileOpener } from './file-opener.ts';
import { PartialFile, type PieceEnding } from './partial-file.ts';

const MOST_READ_BYTES = 1 << 26;
const EARLY_CHECK_BYTES = 1 << 18;
const MOST_SPAN_CHUNKS = 4096;
/** Each is listed in the ledger until it ends. */
const MOST_PARTIAL_FILES = 256;

export interface PrepareRequest extends ChunkSettings {
  /** Files for another input are passed over; a file with no `input` feeds every input. */
  input: string;
  /** Left out at the start of a job. */
  cursor?: InputCursor;
  /** The last batch to prepare. Only that one can still be arriving. */
  through: number;
  /** No batch will follow that one, so files that are still arriving in pieces end with it. */
  closes?: boolean;
  batch(number: number): InputBatch;
}

const BATCH_START = { offset: 0, file: 0, expandedBytes: 0, archiveEntries: 0 };

/**
 * Turns uploaded files into chunks. It hands in by itself after reading 64 MB or cutting 4,096 chunks, at the next place
 * where a cursor can stand: between two files, or between two chunks of a file that needs no unpacking or decoding.
 */
export async function prepare(request: PrepareRequest): Promise<Prepared> {
  const cursor: InputCursor = { batch: 1, ...BATCH_START, ends: [], ...request.cursor, awaitsUpload: undefined };
  const idle = { starved: true, chunks: 0, files: 0, skipped: [], skippedCount: 0 };
  const waiting: Prepared = { ...idle, cursor: { ...cursor, awaitsUpload: true } };
  if (request.cursor?.awaitsUpload && !request.batch(request.through).accepted) return waiting;
  const preparation = new Preparation(request, cursor);
  try {
    return await preparation.run();
  } catch (error) {
    if (error instanceof FileFault && preparation.expectsMoreFiles) return waiting;
    throw error;
  }
}

class Preparation {
  /** Whether the file in hand is followed by others, in a batch that is still arriving. */
  expectsMoreFiles = false;
  private readonly window: BlobWindow;
  private readonly chunker: Chunker;
  private readonly opener: FileOpener;
  private readonly ends: FileEnds;
  private pieces = 0;

  constructor(
    private readonly request: PrepareRequest,
    private readonly cursor: InputCursor,
  ) {
    this.window = new BlobWindow(request.io);
    this.chunker = new Chunker(request, this.cursor.columns);
    this.opener = new FileOpener(request, this.chunker, this.cursor);
    this.ends = new FileEnds(request.io, this.cursor);
    // These are changed in place, and the request's cursor must stay as it is.
    this.cursor.partialFiles &&= structuredClone(this.cursor.partialFiles);
  }

  async run(): Promise<Prepared> {
    const { cursor, request, chunker } = this;
    let state: Chunked['state'] = 'ended';
    while (state === 'ended' && cursor.batch <= request.through) {
      state = await this.prepareBatch(request.batch(cursor.batch));
      if (state !== 'ended') break;
      Object.assign(cursor, BATCH_START, { batch: cursor.batch + 1 });
      if (this.shouldHandIn()) break;
    }
    if (request.closes && cursor.batch > request.through) {
      for (const partial of cursor.partialFiles ?? []) await this.addPiece(partial, 'interrupted');
    }
    this.ends.save(request.name);
    if (chunker.columns.length > 0) cursor.columns = chunker.columns;
    const { files, skipped, skippedCount } = this.opener;
    return {
      cursor,
      starved: state === 'starved',
      span: chunker.close(),
      chunks: chunker.span.chunks,
      files,
      skipped,
      skippedCount,
    };
  }

  private shouldHandIn(): boolean {
    const { size, chunks } = this.chunker.span;
    // Of a large chunk of text, at most the blob at its end is read.
    const readBytes = Math.min(size, chunks * MAX_BLOB_BYTES);
    return this.request.shouldStop() || readBytes >= MOST_READ_BYTES || chunks >= MOST_SPAN_CHUNKS;
  }

  private async prepareBatch({ extents, files, size, accepted }: InputBatch): Promise<Chunked['state']> {
    const { cursor } = this;
    while (cursor.file < files.length) {
      const file = files[cursor.file];
      const end = files[cursor.file + 1]?.offset ?? (accepted ? size : Number.POSITIVE_INFINITY);
      const arrived = Math.max(0, Math.min(end, size) - file.offset);
      const content = new StoredContent(this.window, extents, file.offset, arrived, end <= size);
      this.expectsMoreFiles = !accepted && cursor.file + 1 < files.length;
      const isMine = file.input === undefined || file.input === this.request.input;
      const state = isMine ? await this.prepareFile(file, content) : content.whole ? 'ended' : 'starved';
      if (state !== 'ended') return state;
      cursor.file++;
      cursor.offset = end;
      if (cursor.file < files.length && this.shouldHandIn()) return 'paused';
    }
    return accepted ? 'ended' : 'starved';
  }

  private async prepareFile(input: InputFile, content: StoredContent): Promise<Chunked['state']> {
    const { cursor, opener } = this;
    const file = (input.continues === 'latest' && (cursor.latestPartial ?? cursor.ends.at(-1)?.file)) || input.name;
    const partial = this.partialFor(file);
    // A new file that takes the name of a partial one ends it.
    if (partial && !input.continues) await this.addPiece(partial, 'end');
    const carried = input.continues && !partial ? this.ends.get(file) : undefined;
    if (input.more !== undefined || (partial && input.continues)) {
      await this.addPiece(
        this.partialFor(file) ?? this.beginPartial(file, carried),
        input.more ? 'more' : 'end',
        content,
      );
      return 'ended';
    }

    let skipBytes = cursor.partly?.skipBytes;
    if (skipBytes === undefined) {
      if (!content.whole && content.size < HEAD_BYTES) return 'starved';
      const source = { file, content, found: input.found ?? false, layers: 0, carried };
      const kind = await opener.identify(source);
      if (kind.kind !== 'text' || kind.encoding !== 'utf-8') {
        if (!content.whole) return 'starved';
        this.remember(file, await opener.take(source, kind));
        return 'ended';
      }
      skipBytes = kind.skipBytes;
      if (this.expectsMoreFiles) {
        // A bad byte that is left for a mapping task to find fails the job before the other files have arrived.
        const top = withoutLastCharacter(content.read(0, Math.min(content.size, EARLY_CHECK_BYTES)));
        if (!isUtf8(top)) throw notUtf8(top, file, 1);
      }
    }

    const text = { file, content, skipBytes, carried };
    const { state, cut } = await this.chunker.add(text, cursor.partly?.cut, () => this.shouldHandIn());
    cursor.partly = cut && state !== 'ended' ? { skipBytes, cut } : undefined;
    cursor.offset = input.offset + (cut?.position ?? 0);
    if (state === 'ended') {
      opener.files++;
      this.remember(file, cut);
    }
    return state;
  }

  private partialFor(file: string): PartialState | undefined {
    return this.cursor.partialFiles?.find((partial) => partial.file === file);
  }

  private beginPartial(file: string, carried: Continuation | undefined): PartialState {
    const others = this.cursor.partialFiles ?? [];
    if (others.length >= MOST_PARTIAL_FILES) {
      const cause = `a stream takes at most ${MOST_PARTIAL_FILES} files in pieces at a time`;
      throw new InputError(`${file}: ${cause}. End each file by sending its last piece with more=false.`, { file });
    }
    const partial: PartialState = { file, carried, head: '', raw: [] };
    this.cursor.partialFiles = [...others, partial];
    return partial;
  }

  private async addPiece(
    partial: PartialState,
    sequel: PieceEnding,
    piece = new StoredContent(this.window, [], 0, 0),
  ): Promise<void> {
    const { cursor, request } = this;
    const settings = { ...request, name: `${request.name}/piece-${this.pieces++}` };
    const end = await new PartialFile(settings, this.opener, this.chunker, partial).add(piece, sequel);
    cursor.latestPartial = sequel === 'more' ? partial.file : undefined;
    if (sequel !== 'more') cursor.partialFiles = cursor.partialFiles?.filter((other) => other !== partial);
    if (end) this.ends.set(partial.file, end);
  }

  /** Rows sent under a new name look like a file, whose first row would be lost as its header. */
  private checkHeader(file: string, columns: readonly string[]): void {
    const { batch, ends } = this.cursor;
    const earlier = ends.flatMap(({ csv }) => csv?.columns ?? []);
    if (batch === 1 || earlier.length === 0 || this.request.format.headerRow !== undefined) return;
    if (columns.some((name) => findColumn(earlier, name) >= 0)) return;
    const cause = "its first row names none of the stream's columns, so it may be a row of data";
    const remedy =
      'Send rows that have no header with no name, or with continues=true. For unlike files, set header-row';
    throw new InputError(`${file}: ${cause}. ${remedy}.`, { file });
  }

  private remember(file: string, carried: Continuation | undefined): void {
    // Only a stream continues its files.
    if (!carried || !this.request.stream) return;
    if (carried.csv) this.checkHeader(file, carried.csv.columns);
    this.cursor.latestPartial = undefined;
    this.ends.set(file, carried);
  }
}
