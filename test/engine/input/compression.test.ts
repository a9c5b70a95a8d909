import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { expectNoCrash } from './fuzz.ts';
import { load, placedRecords, records, tar, zip } from './support.ts';

const LINES = { records: 'lines' } as const;
const NUMBERS = Array.from({ length: 40 }, (_, index) => String(index + 1));

/** What each program makes of the output of `seq 1 40`. */
const PACKED = Object.entries({
  zstd: 'KLUv/QRY1QEA8oYNC6DFDU92i8R/4x4Chxw66NWpT5fezr4ePXDAixMfLrycfDx42GDXpj1bdjf3duwwuKZnufMFAJky//M=',
  pzstd:
    'UCpNGAQAAABHAAAAKLUv/QRY1QEA8oYNC6DFDU92i8R/4x4Chxw66NWpT5fezr4ePXDAixMfLrycfDx42GDXpj1bdjf3duwwuKZnufMFAJky//M=',
  bzip2: 'QlpoOTFBWSZTWVURu0wAABbIAAAQf+AgAEjGaPU36qBpH+qgDHcVrc5bvDICCgNpJJq7vParP1QutKgVUCAABB8XckU4UJBVEbtM',
  xz: '/Td6WFoAAATm1rRGAgAhARYAAAB0L+Wj4ABuAE5dABiCgo8iTvimVffwmaUlDZBFkVpRtJvKrNwFMuyFUp+xSG3v3OhLuWG64JxTf5jIqVQO/D0q0wbXZkQ9VmSmzT3Xxx9E9BjgD7++BfrFAAAAAD+WfNT6/uHLAAFqb89KmWIftvN9AQAAAAAEWVo=',
}).map(([program, base64]) => [program, Buffer.from(base64, 'base64')] as const);

describe.each(PACKED)('%s', (_, packed) => {
  test('gives all its streams, with padding after them, and within another archive', async () => {
    const joined = Buffer.concat([packed, packed, Buffer.alloc(70_000)]);
    expect(await records({ joined, pack: gzipSync(await tar({ packed })) }, LINES)).toEqual(
      Array(3).fill(NUMBERS).flat(),
    );
  });

  test('fails by name if it is cut off, or if a byte has changed', async () => {
    const changed = Buffer.from(packed);
    changed[packed.length - 20] ^= 4;
    for (const bad of [packed.subarray(0, 30), packed.subarray(0, -1), changed]) {
      await expect(load({ bad }, LINES)).rejects.toThrow('bad is cut off or damaged');
    }
  });
});

test.each([PACKED[0], ['gzip', gzipSync('oak\n')], ['zip', zip({ a: 'oak', 'b/c': gzipSync('elm') })]])(
  '%s never crashes or hangs, however it is damaged',
  (name, packed) => expectNoCrash(name, packed, LINES),
);

/** A zstd frame whose blocks are each 128 KB of one byte. Its window is 2 to the power of `windowBits`. */
function zstdRun(blocks: number, windowBits: number) {
  const block = (isLast: number) => [2 | isLast, 0, 0x10, 0];
  const body = Array.from({ length: blocks }, (_, index) => block(Number(index === blocks - 1)));
  return Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowBits - 10) << 3, ...body.flat()]);
}

test('a file that would expand past the limit is refused long before it has', async () => {
  const bomb = Buffer.concat(Array(1000).fill(zstdRun(8192, 17)));
  const options = { found: true, limits: { expandedBytes: 100 * 2 ** 30 } };
  await expect(load({ bomb }, LINES, options)).rejects.toThrow(/^bomb expands past the limit of 100 GB/);
});

test('a window of up to 64 MB is read, and a larger one is refused', async () => {
  expect(await load({ zeros: zstdRun(1024, 26) }, LINES, { found: true })).toMatchObject({ skippedCount: 1 });
  for (const windowBits of [27, 30]) {
    const wide = zstdRun(1024, windowBits);
    await expect(load({ wide }, LINES, { found: true })).rejects.toThrow('wide is packed with a window of over 64 MB');
  }
});

test.each([1, 512, 200_000])('%i bytes of padding after a zip or a gzip file are passed over', async (length) => {
  const padded = (bytes: Buffer, filler: number) => Buffer.concat([bytes, Buffer.alloc(length, filler)]);
  const files = { a: padded(zip({ a: 'oak' }), 0), b: padded(gzipSync('elm'), 0) };
  expect(await records(files, LINES)).toEqual(['oak', 'elm']);
});

test('line ends after a zip or a gzip file are passed over, and text there is not', async () => {
  const lines = Array(20_000).fill(NUMBERS.join());
  const followed = (bytes: Buffer, text: string) => Buffer.concat([bytes, Buffer.from(text)]);
  const files = { a: followed(zip({ a: 'oak' }), '\r\n'), b: followed(gzipSync(lines.join('\n')), '\n') };
  expect((await records(files, LINES)).join() === ['oak', ...lines].join()).toBe(true);
  await expect(load({ c: followed(gzipSync('oak'), 'elm\n') }, LINES)).rejects.toThrow('c is cut off or damaged');
});

/** Made by GNU tar with -S, of a.txt, the sparse s.txt, hard links to those two, and c.txt. */
const sparse = (format: string) => readFileSync(new URL(`samples/sparse-${format}.tar.gz`, import.meta.url));

describe.each(['gnu', '0.0', '0.1', '1.0'])('a tar file with sparse files of the format %s', (format) => {
  const holed = Buffer.alloc(140_000);
  holed.write('first\n'.padEnd(4096));
  for (let line = 1; line <= 6; line++) holed.write(`\nline ${line}\n`.padEnd(4096), line * 16_384);
  const unpacked = { 'a.txt': 'oak\n', 's.txt': `${holed}`, 'b.txt': 'oak\n', 't.txt': `${holed}`, 'c.txt': 'elm\n' };

  test('gives the files that tar would write', async () => {
    const packs = [sparse(format), gunzipSync(sparse(format)), gzipSync(await tar({ in: sparse(format) }))];
    for (const pack of [...packs, zip({ in: gunzipSync(sparse(format)) })]) {
      const read = await placedRecords({ pack }, { records: 'file' });
      const differs = read.filter(([file, , text]) => text !== unpacked[file.split('/').at(-1)]);
      expect([read.length, differs.map(([file]) => file)]).toEqual([5, []]);
    }
  });

  test('counts the holes against the limit', async () => {
    const options = { limits: { expandedBytes: 200_000 } };
    await expect(load({ pack: gunzipSync(sparse(format)) }, LINES, options)).rejects.toThrow('SMELT_MAX_EXPANDED');
  });

  test('never crashes or hangs, whatever its headers hold', () => {
    const whole = gunzipSync(sparse(format));
    // A changed header gets a right checksum, so that its fields are read.
    const mend = (bytes: Buffer) => {
      for (let at = 0; at + 512 <= bytes.length; at += 512) {
        if (bytes.toString('latin1', at + 257, at + 262) !== 'ustar') continue;
        const sum = bytes
          .subarray(at, at + 512)
          .fill(32, 148, 156)
          .reduce((total, byte) => total + byte, 0);
        bytes.write(`${sum.toString(8).padStart(6, '0')}\0`, at + 148);
      }
      return bytes;
    };
    return expectNoCrash('x.tar', whole, LINES, { within: 3072, keepsLength: true, wrap: mend });
  });
});
