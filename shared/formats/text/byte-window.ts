// The first pass of the byte scanners. It copies 16 KB of text and builds a bitmap with one bit for each byte, which is
// set for the bytes of interest, such as delimiters. A scanner then visits only the set bits, instead of every byte.

export const WINDOW_BYTES = 1 << 14;

/**
 * Each thread has one window. Its arrays, and those of its scanners, are regions of one buffer, and their places are
 * constants of closures that are made once. The compiler then keeps one address in a register, which nearly halves the
 * instructions. It also leaves out its checks for overflow where a mask has shown a number to be small.
 */
export interface ByteWindow {
  readonly memory: Buffer;
  readonly view: DataView;
  /** These two read and write a 32-bit integer in the memory. */
  get(at: number): number;
  set(at: number, value: number): void;
  /** Returns the place of a new region, which starts as zeros and takes up no memory until it is used. */
  reserve(bytes: number): number;
  /** Where in the memory the copied text starts. */
  readonly text: number;
  /** The bits of 32 bytes, from a multiple of 32 on. The first byte's is the highest, and past the text they are 0. */
  bitsAt(position: number): number;
  /** Takes in up to a window of bytes, and returns how many. `marks` has the bit, 0 or 1, for each of the 256 bytes. */
  load(bytes: Buffer, from: number, to: number, marks: Uint8Array): number;
  /** Goes up with each load, so a reader can tell whether its bytes are still there. */
  loads(): number;
}

function createByteWindow(): ByteWindow {
  const MEMORY_BYTES = 1 << 24;
  /** For each pair of bytes, a byte with their two bits. */
  const PAIR_BITS = 0;
  const TEXT = 0x10000;
  const BITS = 0x15000;

  const memory = Buffer.alloc(MEMORY_BYTES);
  const view = new DataView(memory.buffer);
  const get = (at: number): number => view.getInt32(at, true);
  const bitsOf = (quad: number): number => (view.getUint8(quad & 0xffff) << 2) | view.getUint8(quad >>> 16);
  let reserved = 0x16000;
  let loads = 0;
  let marking: Uint8Array | undefined;

  function markBy(marks: Uint8Array): void {
    marking = marks;
    const rows = [marks.map((bit) => bit << 1), marks.map((bit) => (bit << 1) | 1)];
    for (let second = 0; second < 256; second++) memory.set(rows[marks[second]], PAIR_BITS + (second << 8));
  }

  function mark(length: number): void {
    for (let next = 0; next < length; next = (next + 16) | 0) {
      const at = TEXT + (next & 0xffff);
      const high = (bitsOf(get(at)) << 12) | (bitsOf(get(at + 4)) << 8);
      view.setUint16(BITS + ((next & 0xffff) >> 3), high | (bitsOf(get(at + 8)) << 4) | bitsOf(get(at + 12)));
    }
  }

  return {
    memory,
    view,
    get,
    set: (at, value) => view.setInt32(at, value, true),
    reserve(bytes) {
      const place = reserved;
      // An offset that is a multiple of 4,096 takes fewer machine instructions to add.
      reserved += Math.ceil(bytes / 0x1000) * 0x1000;
      return place;
    },
    text: TEXT,
    bitsAt: (position) => view.getInt32(BITS + (position >> 3)),
    load(bytes, from, to, marks) {
      if (marks !== marking && !(marking && Buffer.compare(marks, marking) === 0)) markBy(marks);
      loads++;
      const length = bytes.copy(memory, TEXT, from, Math.min(to, from + WINDOW_BYTES));
      mark(length);
      const last = BITS + (length >> 3);
      memory[last] &= 0xff00 >> (length & 7);
      memory.fill(0, last + 1, last + 9);
      return length;
    },
    loads: () => loads,
  };
}

let window: ByteWindow | undefined;

export function byteWindow(): ByteWindow {
  window ??= createByteWindow();
  return window;
}

/** For `load`: the bit of these ASCII characters is `bit`, and that of every other byte is the opposite. */
export function marksFor(characters: string, bit: 0 | 1): Uint8Array {
  const marks = new Uint8Array(256).fill(1 - bit);
  for (const character of characters) marks[character.charCodeAt(0)] = bit;
  return marks;
}
