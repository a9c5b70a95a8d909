import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteWriter } from '../../shared/columns/bytes.ts';
import { readKey, writeKey } from '../../shared/columns/key-codec.ts';
import { StoredValue, writeValue } from '../../shared/columns/value-codec.ts';
import { bytesOf } from '../../shared/model/planner-state.ts';
import { fetchFolders, listBlocks, resultTableOf } from '../../shared/shuffle/result-table.ts';
import { concatenate, RunWriter, readBlocks, withParts } from '../../shared/shuffle/run.ts';
import { openRange } from '../../shared/shuffle/run-range.ts';
import { MemoryIo } from '../../shared/store/blob-io.ts';

let folders = 0;

/** Writes `[key, value]` rows as a tree of concatenations, each of `width` parts, whose leaves have `leafRows` rows. */
function treeOf(io, rows, { leafRows, width, blockBytes }) {
  const groups = (items, size) =>
    Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
  let runs = groups(rows, leafRows).map((leaf) => {
    const writer = new RunWriter(io, `run${folders++}`, blockBytes);
    for (const [key, value] of leaf) {
      const out = writer.begin();
      writeKey(out, key);
      const valueStart = out.length;
      writeValue(out, value);
      writer.end(valueStart);
    }
    return writer.finish();
  });
  while (runs.length > 1) runs = groups(runs, width).map((parts) => concatenate(io, `run${folders++}`, parts));
  return runs[0];
}

function rowsIn(io, runs, cut, range) {
  const rows = [];
  const { merger, slices = [] } = openRange(io, runs, cut, range) ?? {};
  for (const { hasRow } of slices)
    for (; hasRow(); merger.advance()) rows.push([readKey(merger.top.atKey()), merger.top.value()]);
  return rows;
}

const shapes = fc.record({
  leafRows: fc.integer({ min: 1, max: 30 }),
  width: fc.integer({ min: 2, max: 5 }),
  blockBytes: fc.constantFrom(1, 20, 1000),
});
const keys = fc.array(fc.nat(25), { minLength: 1, maxLength: 80, size: 'max' });

test.each(['keys', 'rows', 'blocks'])('ranges cut at %s give each row of concatenated runs once, in order', (cut) => {
  const inputs = fc.array(fc.tuple(keys, shapes), { minLength: 1, maxLength: 5 });
  const property = fc.property(inputs, fc.array(fc.nat(1000), { maxLength: 8 }), (given, cuts) => {
    const io = new MemoryIo();
    let number = 0;
    const lists = given.map(([own]) =>
      (cut === 'blocks' ? own : own.toSorted((a, b) => a - b)).map((key) => [key, number++]),
    );
    const runs = lists.map((rows, index) => treeOf(io, rows, given[index][1]));
    const ends = [0, ...cuts.map((share) => Math.floor((bytesOf(runs) * share) / 1000)), bytesOf(runs)].sort(
      (a, b) => a - b,
    );
    const ranges = ends.slice(1).map((to, index) => rowsIn(io, runs, cut, { from: ends[index], to }));
    expect(ranges.flat()).toEqual(cut === 'blocks' ? lists.flat() : lists.flat().sort(([a], [b]) => a - b));
    const keysOfEach = ranges.flatMap((rows) => [...new Set(rows.map(([key]) => key))]);
    if (cut === 'keys') expect(new Set(keysOfEach).size).toBe(keysOfEach.length);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a result of concatenated runs is listed from any row, both ways, and all its folders are found', async () => {
  const io = new MemoryIo();
  const rows = Array.from({ length: 60 }, (_, n) => [n, n]);
  const runs = [7, 60].map((leafRows) => treeOf(io, rows, { leafRows, width: 2, blockBytes: 1 }));
  const blobs = { read: async (name, into) => Buffer.from(io.read(name)).copy(into) };
  for (const [from, reverse] of [0, 13, 59, 60, 119].flatMap((row) => [
    [row, false],
    [row, true],
  ])) {
    const listed = [];
    for await (const { row } of listBlocks(blobs, resultTableOf(runs), { from, reverse })) listed.push(row);
    expect(listed).toEqual(
      Array.from({ length: reverse ? from + 1 : 120 - from }, (_, n) => from + (reverse ? -n : n)),
    );
  }
  const written = new Set([...io.blobs.keys()].map((blob) => blob.split('/')[0]));
  expect(await fetchFolders(blobs, runs)).toEqual(written);
  expect(new Set(withParts(io, runs).map(({ name }) => name))).toEqual(written);
});

test('a task reads little more of the indexes when the runs are 64 times as long', () => {
  const indexBytesRead = (length) => {
    const io = new MemoryIo();
    const runs = [0, 1, 2, 3].map((run) => {
      const rows = Array.from({ length }, (_, n) => [n * 4 + run, 0]);
      return treeOf(io, rows, { leafRows: 16, width: 8, blockBytes: 1 });
    });
    expect(readBlocks(io, runs[0])).toHaveLength(length);
    let bytes = 0;
    const counting = {
      read(blob) {
        if (blob.includes('index')) bytes += io.read(blob).length;
        return io.read(blob);
      },
    };
    const from = Math.floor(bytesOf(runs) * 0.6);
    expect(rowsIn(counting, runs, 'keys', { from, to: from + 100 }).length).toBeGreaterThan(10);
    return bytes;
  };
  expect(indexBytesRead(128 * 64) / indexBytesRead(128)).toBeLessThan(4);
});

test("a tiny row after a long one is whole, wherever it falls in the writer's buffer", () => {
  // A stored value takes no more room than it needs, so it can end just short of the buffer's end.
  const stored = (value) => {
    const out = new ByteWriter();
    writeValue(out, value);
    return new StoredValue().pointAt(out, 0, out.length);
  };
  for (let length = 4000; length < 4200; length++) {
    const rows = [
      [1, 'x'.repeat(length)],
      [null, 7],
      [2, 'y'.repeat(20_000)],
      [3, 'z'.repeat(130)],
      [null, 8],
    ];
    const io = new MemoryIo();
    const given = rows.map(([key, value]) => [key, stored(value)]);
    const run = treeOf(io, given, { leafRows: rows.length, width: 2, blockBytes: 1 << 16 });
    expect(rowsIn(io, [run], 'blocks', { from: 0, to: run.bytes })).toEqual(rows);
  }
});
