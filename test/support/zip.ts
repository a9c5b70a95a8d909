import { crc32, deflateRawSync } from 'node:zlib';

export function zip(files: Record<string, string | Uint8Array>, { method = 8, flags = 0 } = {}) {
  const fields = (...sized: [size: number, value: number][]) =>
    Buffer.concat(
      sized.map(([size, value]) => {
        const field = Buffer.alloc(size);
        field.writeUIntLE(value, 0, Math.min(size, 4));
        return field;
      }),
    );
  const data: Buffer[] = [];
  const directory = [];
  let offset = 0;
  for (const [name, content] of Object.entries(files)) {
    const bytes = Buffer.from(content);
    const path = Buffer.from(name);
    const packed = method === 8 ? deflateRawSync(bytes) : bytes;
    const about = Buffer.concat([
      fields([2, 20], [2, flags], [2, method], [4, 0], [4, crc32(bytes)]),
      fields([4, packed.length], [4, bytes.length], [2, path.length], [2, 0]),
    ]);
    data.push(Buffer.concat([Buffer.from('PK\x03\x04'), about, path, packed]));
    directory.push(Buffer.concat([Buffer.from('PK\x01\x02\x14\0'), about, fields([10, 0], [4, offset]), path]));
    offset += data[data.length - 1].length;
  }
  const listing = Buffer.concat(directory);
  const end = fields([4, 0], [2, data.length], [2, data.length], [4, listing.length], [4, offset], [2, 0]);
  return Buffer.concat([...data, listing, Buffer.from('PK\x05\x06'), end]);
}
