import type { Entry } from 'yauzl';
import { formatSize } from '../../platform/units.ts';
import { type Attributes, type MarkupHandler, parseMarkup } from '../markup.ts';
import { decodeText } from '../text/decode.ts';
import { markedEncoding } from '../text/encoding.ts';
import type { PackedFile } from './archive.ts';
import { pathOf, ZipReader } from './zip-reader.ts';

/** The directory is held in memory. A book of several thousand pages has a tenth as many entries. */
const MOST_ENTRIES = 50_000;
/** A part that is both this large and this tightly packed holds little but one repeated byte or tag. */
const IMPLAUSIBLE = { bytes: 256 << 20, ratio: 500 };

/** A zip file that is one document or workbook. Its entries are read by their paths, in any order. */
export class ZipPackage {
  private constructor(
    private readonly packed: PackedFile,
    private readonly zip: ZipReader,
    private readonly entries: Map<string, Entry>,
  ) {}

  static async open(packed: PackedFile): Promise<ZipPackage> {
    const zip = await ZipReader.open(packed);
    const entries = new Map<string, Entry>();
    for await (const entry of await zip.entries()) {
      if (entries.set(pathOf(entry), entry).size > MOST_ENTRIES) throw new Error(`it has over ${MOST_ENTRIES} parts`);
    }
    return new ZipPackage(packed, zip, entries);
  }

  get paths(): string[] {
    return [...this.entries.keys()];
  }

  has(path: string): boolean {
    return this.entries.has(path);
  }

  /** An entry's size counts against the job's limit before any of it is unpacked. */
  async *bytes(path: string): AsyncGenerator<Buffer> {
    const entry = this.entries.get(path);
    if (!entry) throw new Error(`it lacks its part ${path}`);
    const { compressedSize, uncompressedSize } = entry;
    if (uncompressedSize > IMPLAUSIBLE.bytes && uncompressedSize > compressedSize * IMPLAUSIBLE.ratio) {
      throw new Error(`its part ${path} expands to ${formatSize(uncompressedSize)}, as no real one does`);
    }
    this.packed.count('expandedBytes', uncompressedSize);
    for await (const piece of this.zip.unpack(entry, this.packed.file)) {
      this.packed.count('expandedBytes', 0);
      yield piece;
    }
  }

  /** Parses an entry, and yields after each piece of it. It is in UTF-8, or has a byte-order mark. */
  async *parse(path: string, handler: MarkupHandler, language: 'xml' | 'xhtml' = 'xml'): AsyncGenerator<void> {
    const pieces = this.bytes(path);
    const first: Buffer = (await pieces.next()).value ?? Buffer.alloc(0);
    async function* all(): AsyncGenerator<Buffer> {
      yield first;
      yield* pieces;
    }
    const encoding = markedEncoding(first.toString('latin1', 0, 4)) ?? 'utf-8';
    const invalid = (): Error => new Error(`its part ${path} is not valid ${encoding}`);
    yield* parseMarkup(decodeText(all(), encoding, this.packed.file, invalid), language, handler);
  }

  /** The attributes of each element with this name, in an entry that lists the package's parts. */
  async list(path: string, element: string): Promise<Attributes[]> {
    const found: Attributes[] = [];
    const open = (name: string, attributes: Attributes): void => {
      if (name === element && found.push(attributes) > MOST_ENTRIES) throw new Error(`its part ${path} is too long`);
    };
    for await (const _ of this.parse(path, { open }));
    return found;
  }
}
