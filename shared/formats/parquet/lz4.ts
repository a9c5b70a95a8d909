const LEAST_MATCH = 4;
const FRAME_HEADER_BYTES = 8;

/** Fills `into` from one block of LZ4, which is a series of literal bytes, each run followed by a copy of earlier output. */
export function lz4Block(packed: Buffer, into: Buffer): void {
  let at = 0;
  let written = 0;
  const lengthFrom = (nibble: number): number => {
    let length = nibble;
    for (let more = nibble === 15; more; more = packed[at++] === 255) length += packed[at];
    return length;
  };
  while (at < packed.length) {
    const token = packed[at++];
    const literals = lengthFrom(token >> 4);
    if (!(at + literals <= packed.length && written + literals <= into.length)) break;
    for (const end = at + literals; at < end; ) into[written++] = packed[at++];
    if (at === packed.length && written === into.length) return;
    const distance = packed[at] | (packed[at + 1] << 8);
    at += 2;
    const end = written + lengthFrom(token & 15) + LEAST_MATCH;
    if (!(distance > 0 && distance <= written && end <= into.length)) break;
    for (; written < end; written++) into[written] = into[written - distance];
  }
  throw new Error('a page is not valid LZ4');
}

/** Hadoop, and so Spark, puts two lengths before each block. Older versions of Arrow wrote a bare block under the same name. */
export function lz4Frames(packed: Buffer, into: Buffer): void {
  const blocks: [Buffer, Buffer][] = [];
  let at = 0;
  let written = 0;
  while (at + FRAME_HEADER_BYTES < packed.length) {
    const [size, packedSize] = [packed.readUInt32BE(at), packed.readUInt32BE(at + 4)];
    at += FRAME_HEADER_BYTES + packedSize;
    written += size;
    blocks.push([packed.subarray(at - packedSize, at), into.subarray(written - size, written)]);
  }
  const isFramed = at === packed.length && written === into.length;
  for (const [from, to] of isFramed ? blocks : [[packed, into]]) lz4Block(from, to);
}
