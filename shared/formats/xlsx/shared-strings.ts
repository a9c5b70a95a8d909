import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { ByteWriter } from '../../columns/bytes.ts';
import { AS_CSV, CannotRead, unreadable } from '../faults.ts';

const MOST_PLAIN_BYTES = 24 << 20;
const MOST_PACKED_MB = 64;
/** About what a `Buffer` costs beside its bytes. */
const PAGE_OVERHEAD_BYTES = 200;
const PAGE_STRINGS = 256;
const MOST_CACHED_CHARACTERS = 1 << 21;

/**
 * The texts of a workbook, which its cells name by number. They are listed in the order of their first use, so those
 * that recur come early and are kept as they are. The rest are mostly read once and in order, so they are kept deflated.
 * No text may hold a NUL.
 */
export class SharedStrings {
  // Memory that is never written to is never resident, whereas growing would hold two copies.
  private readonly plain = new ByteWriter(MOST_PLAIN_BYTES);
  private readonly ends = new Uint32Array(MOST_PLAIN_BYTES / 16);
  private plainCount = 0;
  private readonly pages: Buffer[] = [];
  private packedBytes = 0;
  private lastPage: string[] = [];
  private readonly cache = new Map<number, string[]>();
  private cachedCharacters = 0;

  constructor(private readonly mostPlainBytes = MOST_PLAIN_BYTES) {}

  add(text: string): void {
    const { plain, pages, lastPage } = this;
    const hasRoom = this.plainCount < this.ends.length && plain.length + text.length * 3 <= this.mostPlainBytes;
    if (hasRoom && pages.length === 0 && lastPage.length === 0) {
      plain.utf8(text);
      this.ends[this.plainCount++] = plain.length;
    } else if (lastPage.push(text) === PAGE_STRINGS) {
      // The copy lets go of the larger buffer that zlib wrote into.
      pages.push(Buffer.from(new Uint8Array(deflateRawSync(lastPage.join('\0'), { level: 1 })).buffer));
      this.lastPage = [];
      this.packedBytes += pages[pages.length - 1].length + PAGE_OVERHEAD_BYTES;
      if (this.packedBytes <= MOST_PACKED_MB << 20) return;
      throw new CannotRead(unreadable(`a workbook whose texts take over ${MOST_PACKED_MB} MB when compressed`, AS_CSV));
    }
  }

  get(number: number): string {
    if (number < this.plainCount)
      return this.plain.bytes.toString('utf8', this.ends[number - 1] ?? 0, this.ends[number]);
    const later = number - this.plainCount;
    const text = this.page(Math.floor(later / PAGE_STRINGS))?.[later % PAGE_STRINGS];
    if (text === undefined) throw new Error('a cell names a text that is not there');
    return text;
  }

  private page(number: number): string[] | undefined {
    const { pages, cache } = this;
    if (number === pages.length) return this.lastPage;
    if (cache.has(number) || !pages[number]) return cache.get(number);
    if (this.cachedCharacters > MOST_CACHED_CHARACTERS) {
      cache.clear();
      this.cachedCharacters = 0;
    }
    const joined = inflateRawSync(pages[number]).toString();
    this.cachedCharacters += joined.length;
    return cache.set(number, joined.split('\0')).get(number);
  }
}
