import { type Content, contentOf, piecesOf, StoredContent, StreamedContent } from '../../formats/content.ts';
import { formatOf } from '../../formats/registry.ts';
import { type FileKind, HEAD_BYTES, sniff } from '../../formats/sniff.ts';
import { lastRecordEnd } from '../../formats/text/boundaries.ts';
import { decode, encodingsByFile } from '../../formats/text/encoding.ts';
import { CR, countLineEnds, LF } from '../../formats/text/lines.ts';
import { InputError } from '../../model/failure.ts';
import type { Continuation, PartialState, SplitPoint } from '../../model/input-cursor.ts';
import { readRange } from '../../store/blob-io.ts';
import { BlobWindow, BlockingExtentWriter } from '../../store/blob-window.ts';
import type { Extent } from '../../store/extent.ts';
import type { Chunker, ChunkSettings } from './chunker.ts';
import type { FileOpener } from './file-opener.ts';
import { TOP_BYTES } from './file-splitter.ts';
import { pastLimit } from './limits.ts';
import { lastLineEnd, lineEncoding } from './line-encoding.ts';
import { checkSameHeader, readPartialTop } from './partial-top.ts';
import { lineAt } from './span.ts';

/** How much text is kept ahead of the next record, for `Chunk.before`. */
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

  /** `settings.name` must be a folder for this piece alone. */
  constructor(
    private readonly settings: ChunkSettings,
    private readonly opener: FileOpener,
    private readonly chunker: Chunker,
    private readonly state: PartialState,
  ) {}

  /** After the last piece, gives what a file that continues this one needs. */
  async add(piece: StoredContent, sequel: PieceEnding): Promise<Continuation | undefined> {
    const { state, opener } = this;
    const { file, carried } = state;
    const kind = await this.identify(piece, sequel);
    let bytes = join(this.stored(state.raw), piece);
    if (state.encoding === undefined) {
      if (kind?.kind !== 'text') {
        if (kind && sequel !== 'more') {
          return opener.take({ file, content: new StreamedContent(bytes), found: false, layers: 0, carried }, kind);
        }
        await this.holdRaw(piece);
        return undefined;
      }
      state.encoding = await lineEncoding(kind.encoding, Buffer.from(state.head, 'base64'), file);
      opener.files++;
      bytes = skip(bytes, kind.skipBytes);
    }
    if (state.encoding === 'utf-8') {
      state.raw = [];
      return this.addText(bytes, sequel);
    }
    return this.addText(await this.decodeLines(piece, state.encoding, sequel), sequel);
  }

  /** What the file is, if its start shows that yet. A first line that looks like text is enough to begin with. */
  private async identify(piece: StoredContent, sequel: PieceEnding): Promise<FileKind | undefined> {
    const { state } = this;
    const { file } = state;
    const earlier = Buffer.from(state.head, 'base64');
    const head = Buffer.concat([earlier, piece.read(0, await piece.reach(HEAD_BYTES - earlier.length))]);
    state.head = head.toString('base64');
    if (head.length === HEAD_BYTES || sequel !== 'more') {
      return this.opener.identify({ file, content: contentOf(head), found: false, layers: 0 });
    }
    if (!head.includes(LF) && !head.includes(CR)) return undefined;
    const kind = await sniff(head, file, encodingsByFile(this.settings.format.encoding)(file));
    return kind.kind === 'text' ? kind : undefined;
  }

  /**
   * Decodes up to the last line end, where no decoder is within a character. That line end is kept and decoded again
   * with the next piece, so that a U+FEFF which follows it is not taken for a byte-order mark.
   */
  private async decodeLines(
    piece: StoredContent,
    encoding: string,
    sequel: PieceEnding,
  ): Promise<AsyncIterable<Buffer>> {
    const { state } = this;
    await this.holdRaw(piece);
    const raw = this.stored(state.raw);
    const searchFrom = state.text ? raw.size - piece.size : 0;
    const lineEnd = await lastLineEnd(raw, encoding, sequel === 'more' ? searchFrom : 0);
    const end = sequel === 'end' ? raw.size : lineEnd?.end;
    if (end === undefined) return join();
    const kept =
      state.text && readRange(this.settings.io, [state.text.extent], state.text.start, state.text.extent.size);
    const line = state.text && kept?.length ? state.text.line + countLineEnds(kept) - 1 : 1;
    const text = decode(piecesOf(this.stored(state.raw, 0, end)), encoding, state.file, line);
    if (lineEnd && sequel === 'more') state.raw = [await this.write(join(this.stored(state.raw, lineEnd.start)))];
    return skip(text, kept?.length ? 1 : 0);
  }

  /** Merges each extent with those before it that are no larger, so the list stays short and few bytes are copied. */
  private async holdRaw(piece: StoredContent): Promise<void> {
    const { file, raw } = this.state;
    const { limits } = this.settings;
    let { size } = piece;
    if (this.stored(raw).size + size > limits.expandedBytes) {
      throw new InputError(pastLimit(file, 'expandedBytes', limits, 'Send it in smaller parts'), { file });
    }
    let first = raw.length;
    while (first > 0 && raw[first - 1].size <= 2 * size) size += raw[--first].size;
    if (size === 0) return;
    this.state.raw = [...raw.slice(0, first), await this.write(join(this.stored(raw.slice(first)), piece))];
  }

  /** The kept text is copied ahead of the new, so that the chunks refer to no blob outside this task's folder. */
  private async addText(added: AsyncIterable<Buffer>, sequel: PieceEnding): Promise<Continuation | undefined> {
    const { state, chunker, settings } = this;
    const { file, carried, text: kept } = state;
    const extent = await this.write(join(this.stored(kept ? [kept.extent] : [], kept?.start), added));
    const firstLine = kept?.line ?? 1;
    state.text = { extent, start: 0, line: firstLine };
    const whole = this.stored([extent]);
    const size = sequel === 'interrupted' ? ((await lastLineEnd(whole, 'utf-8', 0))?.end ?? 0) : extent.size;
    if (!state.cut || state.provisional) {
      const head = whole.read(0, Math.min(size, TOP_BYTES));
      const ended = sequel !== 'more';
      const top = await readPartialTop({ file, head, ended, earlierColumns: chunker.columns, carried }, settings);
      if (!top) return undefined;
      if (state.provisional) checkSameHeader(file, state.provisional, top.first);
      state.cut = { ...(state.cut ?? top.first), csv: top.first.csv };
      state.provisional = top.complete ? undefined : top.first;
    }

    const addChunks = async (from: SplitPoint, content: StoredContent, continued?: Continuation): Promise<SplitPoint> =>
      (await chunker.add({ file, content, skipBytes: 0, carried: continued, firstLine }, from)).cut ?? from;
    if (sequel !== 'more')
      return addChunks(state.cut, this.stored([extent], 0, Math.max(size, state.cut.position)), carried);
    // Chunks of full size come first, which leaves little enough to search in memory for the last whole record.
    let cut = await addChunks(state.cut, this.stored([extent], 0, size, false));
    const recordBytes = lastRecordEnd(
      whole.read(cut.position, size),
      formatOf(settings.format, cut).boundary(settings.format, cut),
    );
    // As a text that continues another, this one is not refused for ending with a row of totals.
    if (recordBytes > 0) cut = await addChunks(cut, this.stored([extent], 0, cut.position + recordBytes), cut);

    const start = state.provisional ? 0 : Math.max(0, cut.position - LOOKBACK_BYTES);
    state.text = { extent, start, line: lineAt(settings.io, { file, extents: [extent], start: 0, firstLine }, start) };
    state.cut = { ...cut, position: cut.position - start };
    return undefined;
  }

  private stored(extents: readonly Extent[], from = 0, to?: number, whole = true): StoredContent {
    const end = to ?? extents.reduce((sum, { size }) => sum + size, 0);
    return new StoredContent(new BlobWindow(this.settings.io), extents, from, end - from, whole);
  }

  private async write(bytes: AsyncIterable<Buffer>): Promise<Extent> {
    const { io, name, shouldStop } = this.settings;
    const writer = new BlockingExtentWriter(io, `${name}-${this.extents++}`);
    for await (const some of bytes) {
      writer.append(some);
      shouldStop();
    }
    writer.close();
    return writer.extent;
  }
}

async function* join(...parts: (Content | AsyncIterable<Buffer>)[]): AsyncGenerator<Buffer> {
  for (const part of parts) yield* 'reach' in part ? piecesOf(part) : part;
}

async function* skip(bytes: AsyncIterable<Buffer>, count: number): AsyncGenerator<Buffer> {
  let left = count;
  for await (const some of bytes) {
    yield some.subarray(left);
    left = Math.max(0, left - some.length);
  }
}
