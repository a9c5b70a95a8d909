import type { ArchiveEntry } from '../../formats/archives/unpack.ts';
import { type Content, piecesOf, StoredContent, StreamedContent } from '../../formats/content.ts';
import { type FileFault, UnreadableFile, WrongEncoding } from '../../formats/faults.ts';
import { fileMatcher } from '../../formats/file-patterns.ts';
import { type FileKind, HEAD_BYTES, isClutter, noData, sniff, type Unreadable } from '../../formats/sniff.ts';
import { decode, encodingsByFile } from '../../formats/text/encoding.ts';
import { InputError } from '../../model/failure.ts';
import type { Continuation, Expansion } from '../../model/input-cursor.ts';
import { BlobWindow, BlockingExtentWriter } from '../../store/blob-window.ts';
import type { Chunker, ChunkSettings } from './chunker.ts';
import { pastLimit } from './limits.ts';

const MOST_LAYERS = 8;
const MOST_SKIPPED_LISTED = 100;

export interface IncomingFile {
  file: string;
  content: Content;
  /** Found in a folder or an archive, so it is skipped if it holds no data. */
  found: boolean;
  /** How many times it has been unpacked. */
  layers: number;
  carried?: Continuation;
}

/** Takes in files of any kind: it unpacks and decodes them, and gives their text to the chunker. */
export class FileOpener {
  readonly skipped: { file: string; reason: string }[] = [];
  skippedCount = 0;
  files = 0;
  private readonly encodingOf: (file: string) => string;
  private readonly skippable: ((file: string) => boolean)[];
  private innerZips = 0;

  constructor(
    private readonly settings: ChunkSettings,
    private readonly chunker: Pick<Chunker, 'add'>,
    private readonly expansion: Expansion,
    /** Lets a survey note a faulty file and go on to the next. Without it, the fault is thrown. */
    private readonly report?: (fault: FileFault) => void,
  ) {
    this.encodingOf = encodingsByFile(settings.format.encoding);
    this.skippable = settings.format.skipUnreadable?.split(',').map(fileMatcher) ?? [];
  }

  /** What a file is, from its first `HEAD_BYTES`, which must have arrived. One that must be refused is refused here. */
  async identify(source: IncomingFile): Promise<FileKind> {
    const { file, content, found, layers } = source;
    if (found && isClutter(file)) return noData('a hidden or system file');
    if (layers > MOST_LAYERS) {
      throw new InputError(`${file} is packed more than ${MOST_LAYERS} times over. Unpack it first.`, { file });
    }
    const end = await content.reach(HEAD_BYTES);
    const kind = await sniff(content.read(0, end), file, this.encodingOf(file));
    if (kind.kind === 'unreadable') this.refuseUnlessSkippable(source, kind);
    return kind;
  }

  /** Takes in all of a whole file. If it holds one text, gives what a file that continues it needs. */
  async take(source: IncomingFile, kind: FileKind): Promise<Continuation | undefined> {
    const { file, content, carried } = source;
    this.settings.shouldStop();
    if (kind.kind === 'text') {
      const { encoding, skipBytes } = kind;
      const text = encoding === 'utf-8' ? content : new StreamedContent(decode(piecesOf(content), encoding, file));
      this.files++;
      return (await this.chunker.add({ file, content: text, skipBytes, carried })).cut;
    }
    if (kind.kind === 'gzip') return this.takeGzip(source);
    if (kind.kind === 'unreadable') this.skip(file, kind.what);
    else if (kind.kind === 'zip') await this.takeZip(source);
    else await this.takeEntries(source, (await import('../../formats/archives/tar.ts')).tarEntries(content, file));
    return undefined;
  }

  private async takeGzip(source: IncomingFile): Promise<Continuation | undefined> {
    const { gunzip } = await import('../../formats/archives/unpack.ts');
    const content = new StreamedContent(this.metered(gunzip(source.content, source.file), source.file));
    try {
      const inner = { ...source, content, layers: source.layers + 1 };
      const carried = await this.take(inner, await this.identify(inner));
      await content.drain();
      return carried;
    } finally {
      await content.close();
    }
  }

  private async takeZip(source: IncomingFile): Promise<void> {
    const { file, content } = source;
    const { Zip } = await import('../../formats/archives/zip.ts');
    const zip = new Zip(this.settings.io, content instanceof StoredContent ? content : await this.store(content), file);
    const { entries, expandedBytes, document } = await zip.survey();
    if (document) {
      this.refuseUnlessSkippable(source, document);
      return this.skip(file, document.what);
    }
    this.check(file, 'archiveEntries', entries);
    this.count(file, 'expandedBytes', expandedBytes);
    await this.takeEntries(source, zip.entries());
  }

  private async takeEntries(archive: IncomingFile, entries: AsyncIterable<ArchiveEntry>): Promise<void> {
    for await (const { path, content } of entries) {
      this.count(archive.file, 'archiveEntries', 1);
      const file = `${archive.file}/${path.replace(/^(\.?\/)+/, '')}`;
      const source = content && { file, content, found: true, layers: archive.layers + 1 };
      if (source) await this.take(source, await this.identify(source));
      else this.skip(file, 'a link or a device, not a file');
    }
  }

  /** A zip file is read from its end, so one that is itself packed is stored first. */
  private async store(content: Content): Promise<StoredContent> {
    const { io, name } = this.settings;
    const writer = new BlockingExtentWriter(io, `${name}/zip-${this.innerZips++}`);
    for await (const piece of piecesOf(content)) {
      writer.append(piece);
      this.settings.shouldStop();
    }
    writer.close();
    return new StoredContent(new BlobWindow(io), [writer.extent], 0, writer.extent.size);
  }

  private async *metered(pieces: AsyncIterable<Buffer>, file: string): AsyncGenerator<Buffer> {
    for await (const piece of pieces) {
      this.count(file, 'expandedBytes', piece.length);
      this.settings.shouldStop();
      yield piece;
    }
  }

  private count(file: string, limit: keyof Expansion, amount: number): void {
    this.check(file, limit, amount);
    this.expansion[limit] += amount;
  }

  private check(file: string, limit: keyof Expansion, amount: number): void {
    const { limits } = this.settings;
    if (this.expansion[limit] + amount > limits[limit]) {
      throw new InputError(pastLimit(file, limit, limits, 'Send it in smaller parts'), { file });
    }
  }

  private refuseUnlessSkippable({ file, found }: IncomingFile, kind: Unreadable): void {
    const { what, remedy, holdsNoData, likelyEncoding } = kind;
    if (found && (holdsNoData || this.skippable.some((matches) => matches(file)))) return;
    const finding = `${file} is ${what}.`;
    if (!found && !likelyEncoding) throw new InputError(`${finding} ${remedy}.`, { file });
    const fault = likelyEncoding
      ? new WrongEncoding(finding, { file }, likelyEncoding)
      : new UnreadableFile(finding, `${remedy}.`, { file });
    if (!this.report) throw fault;
    this.report(fault);
  }

  private skip(file: string, reason: string): void {
    if (this.skippedCount++ < MOST_SKIPPED_LISTED) this.skipped.push({ file, reason });
  }
}
