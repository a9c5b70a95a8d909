import { type Content, piecesOf, StoredContent, StreamedContent } from '../../formats/content.ts';
import { formatOf, layoutOf } from '../../formats/registry.ts';
import { type FileKind, HEAD_BYTES } from '../../formats/sniff.ts';
import { lastRecordEnd } from '../../formats/text/boundaries.ts';
import { decode, lastLineEnd } from '../../formats/text/decode.ts';
import { CR, LF } from '../../formats/text/lines.ts';
import { readPartialTop, TOP_BYTES } from '../../formats/top.ts';
import { InputError } from '../../model/failure.ts';
import type { Continuation, PartialState, SplitPoint } from '../../model/input-cursor.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import type { Extent } from '../../store/extent.ts';
import type { Chunker } from './chunker.ts';
import type { FileOpener } from './file-opener.ts';
import { lineAt } from './split-list.ts';
import { pastLimit, storeBytes, type UploadTask } from './task.ts';

/** How much of the text before the next record is kept, so that `Chunk.before` can read it. */
const LOOKBACK_BYTES = 1 << 16;

/**
 * What follows a piece: `more` of the file, or its `end`. A file is `interrupted` if its stream is closed first. Its
 * writer was then stopped, so a last line with no line end is only part of a line, and is left out.
 */
export type PieceEnding = 'more' | 'end' | 'interrupted';

/**
 * Takes one piece of a file that a stream receives in pieces, which may be cut at any byte. It gives the chunker each
 * record that no later byte can change, and keeps the rest in `state`, so the records are those of the whole file.
 */
export class PartialFile {
  private extents = 0;

  /** `task.folder` must be a folder for this piece alone. */
  constructor(
    private readonly task: UploadTask,
    private readonly opener: FileOpener,
    private readonly chunker: Chunker,
    private readonly state: PartialState,
    private readonly ending: PieceEnding,
  ) {}

  /** After the last piece, returns what a file that continues this one needs. */
  async add(piece: StoredContent): Promise<Continuation | undefined> {
    const { state, opener, ending } = this;
    const { file, found, carried: continued } = state;
    const kind = await this.identify(piece);
    const again = (): AsyncGenerator<Buffer> => join(this.stored(state.raw), piece);
    let bytes = again();
    if (state.encoding === undefined) {
      if (kind?.kind === 'unreadable') return ending === 'more' ? undefined : void opener.skip(file, kind);
      if (kind?.kind !== 'text') {
        // An archive is unpacked once all of it has arrived.
        if (ending === 'more') return void (await this.keepRaw(piece));
        return opener.read({ file, found, continued, content: new StreamedContent(bytes), again });
      }
      state.encoding = kind.encoding;
      opener.files++;
      bytes = skip(bytes, kind.skipBytes);
    }
    if (state.encoding !== 'utf-8') return this.addText(await this.decodeLines(piece, state.encoding));
    state.raw = [];
    return this.addText(bytes);
  }

  /** Says what the file is, if its start shows that yet. A first line that looks like text is enough to begin with. */
  private async identify(piece: StoredContent): Promise<FileKind | undefined> {
    const { state, opener } = this;
    const earlier = Buffer.from(state.head, 'base64');
    const head = Buffer.concat([earlier, piece.read(0, await piece.reach(HEAD_BYTES - earlier.length))]);
    state.head = head.toString('base64');
    // A file can no longer be skipped once some of it has been read as text.
    const origin = { file: state.file, found: state.found && state.encoding === undefined };
    if (head.length === HEAD_BYTES || this.ending !== 'more') return opener.identify(origin, head);
    if (!head.includes(LF) && !head.includes(CR)) return undefined;
    const kind = await opener.guess(origin, head);
    return kind.kind === 'text' ? kind : undefined;
  }

  /**
   * Decodes up to the last line end, since a line end never lies within a character. That line end is kept and decoded
   * again with the next piece, so that a U+FEFF which follows it is not taken for a byte-order mark.
   */
  private async decodeLines(piece: StoredContent, encoding: string): Promise<AsyncIterable<Buffer>> {
    const { state, ending } = this;
    await this.keepRaw(piece);
    const raw = this.stored(state.raw);
    const lineEnd = await lastLineEnd(raw, state, ending === 'more' && state.text ? raw.size - piece.size : 0);
    const end = ending === 'end' ? raw.size : lineEnd?.end;
    if (end === undefined) return join();
    const text = decode(piecesOf(this.stored(state.raw, 0, end)), encoding, state.file);
    if (lineEnd && ending === 'more') state.raw = [await this.write(this.stored(state.raw, lineEnd.start))];
    const startsWithKeptLineEnd = state.text && state.text.start < state.text.extent.size;
    return skip(text, startsWithKeptLineEnd ? 1 : 0);
  }

  /** Appends to `state.raw`. Extents of similar size are merged, so the list stays short and few bytes are copied. */
  private async keepRaw(piece: StoredContent): Promise<void> {
    const { file, raw } = this.state;
    const { limits } = this.task;
    let { size } = piece;
    if (this.stored(raw).size + size > limits.expandedBytes) {
      throw new InputError(pastLimit(file, 'expandedBytes', limits), { file });
    }
    let first = raw.length;
    while (first > 0 && raw[first - 1].size <= 2 * size) size += raw[--first].size;
    if (size > 0) this.state.raw = [...raw.slice(0, first), await this.write(this.stored(raw.slice(first)), piece)];
  }

  /** The kept text is copied ahead of the new text, so that the splits refer to no blob outside this task's folder. */
  private async addText(added: AsyncIterable<Buffer>): Promise<Continuation | undefined> {
    const { state, chunker, ending } = this;
    const { format, io } = this.task;
    const { file, carried, text: kept } = state;
    const extent = await this.write(this.stored(kept ? [kept.extent] : [], kept?.start), added);
    const firstLine = kept?.line ?? 1;
    state.text = { extent, start: 0, line: firstLine };
    const whole = this.stored([extent]);
    const size = ending === 'interrupted' ? ((await lastLineEnd(whole, { file }, 0))?.end ?? 0) : extent.size;
    if (!state.cut || state.provisional) {
      const bytes = whole.read(0, Math.min(size, TOP_BYTES));
      const fileTop = { file, bytes, continued: carried, earlierColumns: chunker.columns };
      const top = readPartialTop(fileTop, format, ending !== 'more');
      if (!top) return undefined;
      state.cut = { ...(state.cut ?? top.first), ...layoutOf(top.first) };
      state.provisional = !top.isFinal;
    }

    const split = async (from: SplitPoint, content: Content, continued?: Continuation): Promise<SplitPoint> =>
      (await chunker.add({ file, content, skipBytes: 0, continued, firstLine }, from)).point ?? from;
    if (ending !== 'more')
      return split(state.cut, this.stored([extent], 0, Math.max(size, state.cut.position)), carried);
    // Chunks of full size are listed first. What is left is small enough to search in memory for its last whole record.
    let point = await split(state.cut, this.stored([extent], 0, size, false));
    const boundary = formatOf(format, point).boundary(format, point);
    const recordBytes = lastRecordEnd(whole.read(point.position, size), boundary);
    // This is not the end of the file. Marking the text as a continuation turns off the checks of a file's end.
    if (recordBytes > 0) point = await split(point, this.stored([extent], 0, point.position + recordBytes), point);

    const start = state.provisional ? 0 : Math.max(0, point.position - LOOKBACK_BYTES);
    state.text = { extent, start, line: lineAt(io, { file, extents: [extent], start: 0, firstLine }, start) };
    state.cut = { ...point, position: point.position - start };
    return undefined;
  }

  private stored(extents: readonly Extent[], from = 0, to?: number, whole = true): StoredContent {
    const end = to ?? extents.reduce((sum, { size }) => sum + size, 0);
    return new StoredContent(new BlobWindow(this.task.io), extents, from, end - from, whole);
  }

  private write(...parts: (Content | AsyncIterable<Buffer>)[]): Promise<Extent> {
    return storeBytes(this.task, `part-${this.extents++}`, join(...parts));
  }
}

async function* join(...parts: (Content | AsyncIterable<Buffer>)[]): AsyncGenerator<Buffer> {
  for (const part of parts) yield* 'reach' in part ? piecesOf(part) : part;
}

async function* skip(pieces: AsyncIterable<Buffer>, count: number): AsyncGenerator<Buffer> {
  let left = count;
  for await (const piece of pieces) {
    yield piece.subarray(left);
    left = Math.max(0, left - piece.length);
  }
}
