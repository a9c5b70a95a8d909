import { expect, test } from 'vitest';
import { MemoryIo, writeWhole } from '../../shared/store/blob-io.ts';
import { BlobWindow } from '../../shared/store/blob-window.ts';
import { MAX_BLOB_BYTES } from '../../shared/store/store.ts';
import { Prefetcher } from '../../shared/worker/prefetcher.ts';

/** Each blob is full of the number in its name. */
function prefetcherOf(blobSize: number, failsOnce?: string) {
  const asked: string[] = [];
  const prefetcher = new Prefetcher({
    async read(blob, into) {
      if (asked.push(blob) && blob === failsOnce && asked.indexOf(blob) === asked.length - 1) throw new Error('away');
      into.fill(Number(blob), 0, blobSize);
      return blobSize;
    },
  });
  const read = async (blob: string) => {
    const into = Buffer.alloc(blobSize);
    expect(await prefetcher.read(blob, into)).toBe(blobSize);
    expect(into.equals(Buffer.alloc(blobSize, Number(blob)))).toBe(true);
  };
  return { asked, read, want: (...blobs: string[]) => prefetcher.expect(blobs.map((blob) => ({ blob, blobSize }))) };
}

test('blobs are fetched ahead once each, and only as far as there is room', async () => {
  const { asked, read, want } = prefetcherOf(MAX_BLOB_BYTES);
  want('1', '2', '3', '4');
  expect(asked).toEqual(['1', '2']);
  for (const blob of ['1', '4', '2', '3']) await read(blob);
  expect(asked).toEqual(['1', '2', '3', '4']);
});

test('a blob that failed to come ahead is asked for again', async () => {
  const { asked, read, want } = prefetcherOf(10, '2');
  want('1', '2');
  await read('2');
  expect(asked).toEqual(['1', '2', '2']);
});

test('a window asks for the next blob, but for none past what is wanted', () => {
  const hinted: string[] = [];
  const io = Object.assign(new MemoryIo(), { prefetch: ([{ blob }]) => hinted.push(blob) });
  const extents = [writeWhole(io, 'in', Buffer.alloc(4 * MAX_BLOB_BYTES))];
  const window = new BlobWindow(io);
  window.wantedUpTo = 2.5 * MAX_BLOB_BYTES;
  for (let blob = 0; blob < 4; blob++) window.read(extents, blob * MAX_BLOB_BYTES, blob * MAX_BLOB_BYTES + 1);
  expect(hinted).toEqual(['in/1', 'in/2']);
});
