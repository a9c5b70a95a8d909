import type { Archive, Member, PackedFile } from '../../formats/archives/archive.ts';
import { ARCHIVES } from '../../formats/archives/registry.ts';
import { type Content, piecesOf, StoredContent, StreamedContent } from '../../formats/content.ts';
import { convert } from '../../formats/convert.ts';
import type { Converter } from '../../formats/converter.ts';
import { FileFault, noData, type Unreadable, UnreadableFile, WrongEncoding } from '../../formats/faults.ts';
import { fileMatcher } from '../../formats/file-patterns.ts';
import { type FileKind, HEAD_BYTES, isClutter, sniff } from '../../formats/sniff.ts';
import { decode } from '../../formats/text/decode.ts';
import { encodingsByFile } from '../../formats/text/encoding.ts';
import { InputError } from '../../model/failure.ts';
import type { Continuation, Expansion } from '../../model/input-cursor.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import type { TextFile } from './chunker.ts';
import { pastLimit, storeBytes, type UploadTask } from './task.ts';

const MOST_LAYERS = 8;
const MOST_SKIPPED_LISTED = 100;

interface Origin {
  file: string;
  /** True if it was found in a folder or an archive. Such a file is skipped if it holds no data. */
  found?: boolean;
  continued?: Continuation;
}

interface IncomingFile extends Origin {
  content: Content;
  /** Gives the bytes from their start. Content that is not in the store needs this, if it may be an archive. */
  again?(): AsyncIterable<Buffer>;
  /** How many archives lie around it. */
  layers?: number;
  /** Set if it is an archive of which only this entry is wanted. */
  member?: Member;
}

/** Thrown to leave a file part of the way through, which closes all that is unpacking it. */
class Stopped extends Error {}

/** Opens files of any kind. It unpacks, converts and decodes them, and passes each text that it finds to `readText`. */
export class FileOpener {
  readonly skipped: { file: string; reason: string }[] = [];
  skippedCount = 0;
  files = 0;
  readonly encodingOf: (file: string) => string;
  private readonly skippable: ((file: string) => boolean)[];
  private storedArchives = 0;

  constructor(
    private readonly task: UploadTask,
    private readonly expansion: Expansion,
    private readonly readText: (text: TextFile) => Promise<Continuation | undefined>,
    /** Lets a survey note a faulty file and go on to the next. Without it, the fault is thrown. */
    private readonly report?: (fault: FileFault) => void,
  ) {
    this.encodingOf = encodingsByFile(task.format.encoding);
    this.skippable = task.format.skipUnreadable?.split(',').map(fileMatcher) ?? [];
  }

  /** Says what a file is from `head`, its first bytes, and refuses nothing. */
  async guess({ file, found }: Origin, head: Buffer): Promise<FileKind> {
    if (found && isClutter(file)) return noData('a hidden or system file');
    return sniff(head, file, this.encodingOf(file), this.task.format);
  }

  /** Says what a file is from its first `HEAD_BYTES`, and refuses it if it can be neither read nor skipped. */
  async identify(origin: Origin, head: Buffer): Promise<FileKind> {
    const kind = await this.guess(origin, head);
    if (kind.kind === 'unreadable') this.refuseUnlessSkippable(origin, kind);
    return kind;
  }

  /** Reads a file that has fully arrived. If it holds a single text, returns what a file that continues it needs. */
  async read(source: IncomingFile): Promise<Continuation | undefined> {
    const { file, content, continued } = source;
    this.task.shouldStop();
    const archive = source.member && ARCHIVES.find(({ signatures }) => signatures[0] === source.member?.signature);
    if (archive) return this.unpack(source, archive);
    const kind = await this.identify(source, content.read(0, await content.reach(HEAD_BYTES)));
    if (kind.kind === 'archive') return this.unpack(source, kind.archive);
    if (kind.kind === 'convertible') return this.convert(source, this.packed(source), kind.converter);
    if (kind.kind === 'unreadable') return void this.skip(file, kind);
    const { encoding, skipBytes } = kind;
    const text = encoding === 'utf-8' ? content : new StreamedContent(decode(piecesOf(content), encoding, file));
    this.files++;
    return this.readText({ file, content: text, skipBytes, continued });
  }

  /** Like `read`, but `readText` may end the reading early by calling `stop`. */
  readUntilStopped(source: IncomingFile): Promise<Continuation | undefined> {
    return this.read(source).catch((error) => {
      if (!(error instanceof Stopped)) throw error;
      return undefined;
    });
  }

  stop(): never {
    throw new Stopped();
  }

  /** Lists the entries of an archive, if each can be read alone. */
  async members(source: IncomingFile, archive: Archive): Promise<AsyncIterable<Member> | undefined> {
    return (await archive.load()).members?.(this.packed(source));
  }

  skip(file: string, { what }: Unreadable): void {
    if (this.skippedCount++ < MOST_SKIPPED_LISTED) this.skipped.push({ file, reason: what });
  }

  private async unpack(source: IncomingFile, archive: Archive): Promise<Continuation | undefined> {
    const { file, layers = 0 } = source;
    if (layers >= MOST_LAYERS) {
      throw new InputError(`${file} is packed more than ${MOST_LAYERS} times over. Unpack it first.`, { file });
    }
    const { entries } = await archive.load();
    let continuation: Continuation | undefined;
    const packed = this.packed(source);
    for await (const { path, content, again, needsRoom } of entries(packed)) {
      const origin = path === undefined ? source : { file: `${file}/${path.replace(/^(\.?\/)+/, '')}`, found: true };
      if (!('kind' in content)) {
        const bytes = needsRoom ? await this.packed({ ...origin, content }).store() : content;
        const end = await this.read({ ...origin, content: bytes, again, layers: layers + 1 });
        if (path === undefined) continuation = end;
      } else if (content.kind === 'convertible') await this.convert(origin, packed, content.converter);
      else this.refuseOrSkip(origin, content);
    }
    return continuation;
  }

  /** A converted file stands alone, so no later file continues it. */
  private async convert(origin: Origin, packed: PackedFile, converter: Converter): Promise<undefined> {
    try {
      const content = await convert(converter, packed, this.task.format);
      if ('kind' in content) return void this.refuseOrSkip(origin, content);
      this.files++;
      const text = { file: origin.file, content, skipBytes: 0, layout: converter.layout };
      await this.readText(text).finally(() => content.close());
    } catch (error) {
      if (!(this.report && error instanceof FileFault)) throw error;
      this.report(error);
    }
  }

  private refuseOrSkip(origin: Origin, kind: Unreadable): void {
    this.refuseUnlessSkippable(origin, kind);
    this.skip(origin.file, kind);
  }

  private packed({ file, content, again, member }: IncomingFile): PackedFile {
    const { task, expansion } = this;
    const { io, limits } = task;
    let stored = content instanceof StoredContent ? content : undefined;
    const store = async (pieces: () => AsyncIterable<Buffer>): Promise<StoredContent> => {
      if (stored) return stored;
      const extent = await storeBytes(task, `archive-${this.storedArchives++}`, pieces());
      stored = new StoredContent(new BlobWindow(io), [extent], 0, extent.size);
      return stored;
    };
    return {
      file,
      content,
      io,
      member,
      store: () => store(() => piecesOf(content)),
      reread: () => store(again as () => AsyncIterable<Buffer>),
      count(limit, amount) {
        expansion[limit] += amount;
        if (expansion[limit] > limits[limit]) throw new InputError(pastLimit(file, limit, limits), { file });
        task.shouldStop();
      },
    };
  }

  private refuseUnlessSkippable({ file, found }: Origin, kind: Unreadable): void {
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
}
