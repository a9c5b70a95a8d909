import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CombiningBuffer } from '../../shared/operators/aggregate/combining-buffer.ts';
import { EmittedKeys } from '../../shared/operators/aggregate/emitted-keys.ts';
import { asCombiner } from '../../shared/operators/step.ts';
import { seededRandom } from '../../shared/platform/random.ts';
import { rowsOf } from '../../shared/shuffle/result-table.ts';
import { readBlocks } from '../../shared/shuffle/run.ts';
import { SpillSpace } from '../../shared/shuffle/spill-space.ts';
import { MemoryIo, readWhole } from '../../shared/store/blob-io.ts';
import { jsonKeys } from './data.ts';

test('keys get the same id only if they are equal', () => {
  const alike = fc.string({ unit: fc.constantFrom('\0', '\x04', 'a', 'ÿ', 'Ā'), maxLength: 14, size: 'max' });
  const pools = fc.array(fc.oneof(jsonKeys, alike), { minLength: 1, maxLength: 900, size: 'max' });
  fc.assert(
    fc.property(pools, (pool) => {
      const table = new EmittedKeys();
      const distinct = [...new Set(pool.map((key) => JSON.stringify(key)))];
      const ids = pool.map((key) => distinct.indexOf(JSON.stringify(key)));
      const groups = new Int32Array(1);
      expect([...pool, ...pool].map((key) => table.assign(key, groups) && groups[0])).toEqual([...ids, ...ids]);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test.each([64 << 20, 36 << 20])('a large table combines in input order, within %i bytes', (memoryBytes) => {
  const io = new MemoryIo();
  let folders = 0;
  const scratch = new SpillSpace(io, () => `run${folders++}`, 1 << 16);
  const table = new CombiningBuffer(scratch, memoryBytes, {
    combiner: asCombiner((_, later) => later),
    mostlyDistinct: false,
  });
  const random = seededRandom(1);
  const latest = new Map();
  for (let row = 0; row < 800_000; row++) {
    const number = Math.floor(random() * (random() < 0.4 ? 20 : 800_000));
    const key = [`ключ ${number}`, number, `k${number}`][number % 3];
    const value = random() < 0.01 ? String(row) : row;
    table.add(key, value);
    latest.set(key, value);
    // A key that is not seen again shows whether its last two rows kept their order.
    if (row % 1000 === 0) {
      table.add(`r${row}`, 1);
      table.add(`r${row}`, 'last');
      latest.set(`r${row}`, 'last');
    }
  }
  const blocks = table.finish().flatMap((run) => readBlocks(io, run));
  const found = new Map(blocks.flatMap((block) => rowsOf(readWhole(io, block))).map(({ key, value }) => [key, value]));
  expect(found.size).toBe(latest.size);
  expect([...latest].filter(([key, value]) => found.get(key) !== value)).toEqual([]);
});
