import { type Content, StoredContent } from '../../formats/content.ts';
import { AdjustableInputError } from '../../model/failure.ts';
import type { InputLimits } from '../../model/input.ts';
import type { Continuation, SplitPoint } from '../../model/input-cursor.ts';
import type { InputOptions } from '../../model/input-options.ts';
import type { BlobIo } from '../../store/blob-io.ts';
import { BlockingExtentWriter } from '../../store/blob-window.ts';
import type { Extent } from '../../store/extent.ts';
import { FileSplitter } from './file-splitter.ts';
import { SpanWriter, type StoredText } from './span.ts';

const CHUNK_BYTES = 1 << 16;
const TEXT_CHUNK_BYTES = 1 << 23;
/** Smaller, since text that is being unpacked is held until its chunk is cut. */
const STREAMED_TEXT_CHUNK_BYTES = 1 << 20;

export interface ChunkSettings {
  format: InputOptions;
  /** The user's `--chunk-size`; else 64 KB, or 8 MB for `text`. */
  chunkSize?: number;
  limits: InputLimits;
  /** Whether the files are batches of a stream. */
  stream?: boolean;
  /** Everything written goes under this folder. */
  name: string;
  io: BlobIo;
  /** Called often: it proves the task is alive, and says whether to hand in at the next place possible. */
  shouldStop(): boolean;
}

/** A file in UTF-8. */
export interface Text {
  file: string;
  content: Content;
  /** The length of its byte-order mark. */
  skipBytes: number;
  carried?: Continuation;
  /** The number of the content's first line, if it is not the start of the file. */
  firstLine?: number;
}

/** `cut` is where to go on from. It is left out if nothing could be done. */
export interface Chunked {
  state: 'ended' | 'starved' | 'paused';
  cut?: SplitPoint;
}

/** Turns texts into one span of chunks. Stored text stays where it is; any other is written to a new extent. */
export class Chunker {
  readonly span: SpanWriter;
  private readonly written: BlockingExtentWriter;
  private readonly writtenExtents: Extent[];

  /** `columns` are those of the latest CSV file, whose spelling the next one follows. */
  constructor(
    private readonly settings: ChunkSettings,
    public columns: readonly string[] = [],
  ) {
    this.span = new SpanWriter(settings.io, `${settings.name}/span`);
    this.written = new BlockingExtentWriter(settings.io, `${settings.name}/text`);
    this.writtenExtents = [this.written.extent];
  }

  /** Cuts a text from `from`, or from its start. It asks `mayPause` after each chunk, if given one. */
  async add(text: Text, from?: SplitPoint, mayPause?: () => boolean): Promise<Chunked> {
    const { file, content, skipBytes, carried, firstLine } = text;
    const { format, limits, chunkSize, stream } = this.settings;
    const inPlace = content instanceof StoredContent;
    const textBytes = inPlace ? TEXT_CHUNK_BYTES : STREAMED_TEXT_CHUNK_BYTES;
    const chunkBytes = chunkSize ?? (format.records === 'text' ? textBytes : CHUNK_BYTES);
    const cutter = new FileSplitter(content, file, format, limits, chunkBytes, stream);
    let cut = from ?? (await cutter.begin(skipBytes, this.columns, carried));
    if (!cut) return { state: 'starved' };
    if (cut.csv) this.columns = cut.csv.columns;

    // Adding `origin` to a position in the file gives its position in the extents.
    const origin = inPlace ? content.start : this.written.extent.size - cut.position;
    const stored: StoredText = inPlace
      ? { file, extents: content.extents, start: origin + skipBytes, firstLine, csv: cut.csv }
      : { file, extents: this.writtenExtents, start: this.written.extent.size, csv: cut.csv };
    for (;;) {
      const next: SplitPoint | undefined = await cutter.next(cut);
      if (!next) return { state: 'starved', cut };
      if (next.position === cut.position) break;
      if (!inPlace) this.written.append(content.read(cut.position, next.position));
      content.release(next.position);
      this.span.add(stored, origin + cut.position, next.position - cut.position, cut.line);
      cut = next;
      if (!mayPause) this.settings.shouldStop();
      else if (mayPause()) return { state: 'paused', cut };
    }
    if (format.records === 'file' && cut.position === skipBytes) this.span.add(stored, stored.start, 0, cut.line);
    if (cut.totalsLine && !carried) throw closingTotals(file, cut.totalsLine);
    return { state: 'ended', cut };
  }

  close(): { index: Extent; size: number } | undefined {
    this.written.close();
    return this.span.close();
  }
}

function closingTotals(file: string, line: number): AdjustableInputError {
  const remedy = 'Set the parameter totals to skip to leave such rows out, or to keep to count them';
  return new AdjustableInputError(`${file}:${line}: the last row looks like a total of the others. ${remedy}.`, {
    file,
    line,
  });
}
