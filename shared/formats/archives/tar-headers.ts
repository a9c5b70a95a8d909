// Reads the headers of a tar file in the ustar, GNU and pax formats. The libraries for tar cannot read sparse files.
import type { Content } from '../content.ts';

const BLOCK_BYTES = 512;
const STEP_BYTES = 1 << 18;
/** For a long name, a pax header, or the map of a sparse file. */
const MOST_HEADER_BYTES = 4 << 20;

export interface TarEntry {
  path: string;
  type: 'file' | 'hard link' | 'folder' | 'other';
  /** The path that a link stands for. */
  target: string;
  /** Where its data starts in the tar file, and the size of the file that it makes. */
  start: number;
  size: number;
  /** The offset and the length of each stretch of the file that is stored. The rest of a sparse file is zeros. */
  stretches: number[];
}

const TYPES: Record<string, TarEntry['type'] | undefined> = {
  ...{ '': 'file', 0: 'file', 7: 'file', S: 'file', 1: 'hard link', 5: 'folder', D: 'folder' },
};

const padded = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;
const textAt = (block: Buffer, at: number, length: number): string =>
  block.toString('utf8', at, at + length).split('\0', 1)[0];

function checked(number: number): number {
  if (!Number.isSafeInteger(number) || number < 0) throw new Error('a header has a bad number');
  return number;
}

/** A number is in octal, or in binary if its top bit is set. */
function numberAt(block: Buffer, at: number, length: number): number {
  if (block[at] & 0x80) return checked(block.subarray(at + 1, at + length).reduce((sum, byte) => sum * 256 + byte, 0));
  return checked(Number(`0o0${textAt(block, at, length).trim()}`));
}

/** Each record is its own length, a space, and `name=value`. */
function paxRecords(bytes: Buffer): [name: string, value: string][] {
  const records: [string, string][] = [];
  for (let at = 0; at < bytes.length && bytes[at] !== 0; ) {
    const length = Number.parseInt(bytes.toString('latin1', at, at + 12), 10);
    const [, name, value] = /^\d+ ([^=]+)=(.*)\n$/s.exec(bytes.toString('utf8', at, at + length)) ?? [];
    if (name === undefined) throw new Error('a pax header is bad');
    records.push([name, value]);
    at += length;
  }
  return records;
}

/** GNU's own format lists the stretches in the header and the blocks after it, each in 24 bytes. */
function stretchesAt(block: Buffer, first: number, count: number): number[] {
  const places = Array.from({ length: count }, (_, index) => first + index * 24).filter((at) => block[at] !== 0);
  return places.flatMap((at) => [numberAt(block, at, 12), numberAt(block, at + 12, 12)]);
}

export class TarHeaders {
  private at = 0;

  constructor(private readonly content: Content) {}

  /** The caller may read an entry's data, and release it, before it asks for the next. */
  async *entries(): AsyncGenerator<TarEntry> {
    let records: [string, string][] = [];
    // A tar file that is cut between two entries lacks only the zeros that close it.
    for (
      let isClosed = false;
      !isClosed || (await this.content.reach(this.at + BLOCK_BYTES)) === this.at + BLOCK_BYTES;
    ) {
      const block = await this.take(BLOCK_BYTES);
      isClosed = block.every((byte) => byte === 0);
      if (isClosed) continue;
      const sum = block.reduce((total, byte, at) => total + (at >= 148 && at < 156 ? 32 : byte), 0);
      if (sum !== numberAt(block, 148, 8)) throw new Error("a header's checksum does not match");

      const flag = textAt(block, 156, 1);
      if (/[xgLK]/.test(flag)) {
        const size = numberAt(block, 124, 12);
        const bytes = (await this.take(padded(size))).subarray(0, size);
        if (flag === 'x') records = paxRecords(bytes);
        else if (flag !== 'g') records.push([flag === 'L' ? 'path' : 'linkpath', textAt(bytes, 0, size)]);
        records = records.slice(-MOST_HEADER_BYTES / 16);
      } else {
        const [entry, end] = await this.entryOf(block, flag, records);
        records = [];
        yield entry;
        await this.skipTo(end);
      }
    }
  }

  /** Also gives the end of the entry's data. */
  private async entryOf(block: Buffer, flag: string, records: [string, string][]): Promise<[TarEntry, number]> {
    const pax = new Map(records);
    const prefix = textAt(block, 257, 6) === 'ustar' ? textAt(block, 345, 155) : '';
    const path = pax.get('GNU.sparse.name') ?? pax.get('path') ?? (prefix && `${prefix}/`) + textAt(block, 0, 100);
    const type = path.endsWith('/') ? 'folder' : (TYPES[flag] ?? 'other');
    const storedBytes = flag === '5' ? 0 : checked(Number(pax.get('size') ?? numberAt(block, 124, 12)));
    const fullSize =
      flag === 'S' ? numberAt(block, 483, 12) : (pax.get('GNU.sparse.realsize') ?? pax.get('GNU.sparse.size'));

    let stretches = flag === 'S' ? await this.gnuStretches(block) : [0, storedBytes];
    const end = this.at + padded(storedBytes);
    if (pax.has('GNU.sparse.major')) stretches = await this.leadingStretches();
    else if (pax.has('GNU.sparse.size')) {
      const listed = records.filter(([name]) => /^GNU\.sparse\.(map|offset|numbytes)$/.test(name));
      stretches = listed.flatMap(([, value]) => value.split(',').map(Number));
    }
    const size = checked(Number(fullSize ?? storedBytes));
    let [reached, dataEnd] = [0, this.at];
    for (let at = 0; at < stretches.length; at += 2) {
      reached += checked(stretches[at] - reached) + checked(stretches[at + 1]);
      dataEnd += stretches[at + 1];
    }
    if (reached > size || dataEnd > end) throw new Error('the map of a sparse file is bad');
    return [
      { path, type, target: pax.get('linkpath') ?? textAt(block, 157, 100), start: this.at, size, stretches },
      end,
    ];
  }

  private async gnuStretches(header: Buffer): Promise<number[]> {
    const stretches = stretchesAt(header, 386, 4);
    for (let hasMore = header[482]; hasMore; ) {
      const block = await this.take(BLOCK_BYTES);
      if (stretches.push(...stretchesAt(block, 0, 21)) * 12 > MOST_HEADER_BYTES)
        throw new Error('a header is too long');
      hasMore = block[504];
    }
    return stretches;
  }

  /** In version 1.0 of pax's sparse files, the data starts with the number of stretches and then their numbers, a line each. */
  private async leadingStretches(): Promise<number[]> {
    const numbers: number[] = [];
    for (let rest = '', bytes = 0; numbers.length <= 2 * (numbers[0] ?? 0); bytes += BLOCK_BYTES) {
      if (bytes > MOST_HEADER_BYTES) throw new Error('a header is too long');
      const lines = (rest + (await this.take(BLOCK_BYTES)).toString('latin1')).split('\n');
      rest = (lines.pop() as string).slice(0, 32);
      numbers.push(...lines.map(Number));
    }
    return numbers.slice(1, 1 + 2 * checked(numbers[0]));
  }

  private async take(length: number): Promise<Buffer> {
    if (length > MOST_HEADER_BYTES) throw new Error('a header is too long');
    const { content, at } = this;
    if ((await content.reach(at + length)) < at + length) throw new Error('its end is missing');
    const bytes = Buffer.from(content.read(at, at + length));
    this.at += length;
    content.release(this.at);
    return bytes;
  }

  /** Goes in steps, since a file that is being unpacked holds all that is reached and not released. */
  private async skipTo(end: number): Promise<void> {
    while (this.at < end) {
      this.at = Math.min(end, this.at + STEP_BYTES);
      if ((await this.content.reach(this.at)) < this.at) throw new Error('its end is missing');
      this.content.release(this.at);
    }
  }
}
