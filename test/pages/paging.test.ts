import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteWriter } from '../../shared/columns/bytes.ts';
import { writeKey } from '../../shared/columns/key-codec.ts';
import { writeValue } from '../../shared/columns/value-codec.ts';
import type { Row } from '../../shared/model/data.ts';
import { resultTableOf } from '../../shared/shuffle/result-table.ts';
import { RunWriter } from '../../shared/shuffle/run.ts';
import { MemoryIo } from '../../shared/store/blob-io.ts';
import type { Blobs } from '../../shared/store/store.ts';
import { Address } from '../../web/pages/address.ts';
import { type Filter, readRowsPage } from '../../web/pages/result/paging.ts';

type Count = Row<string, number>;

const byKey = (a: Count, b: Count) => Buffer.compare(Buffer.from(a.key), Buffer.from(b.key));

function store(rows: Count[], blockBytes: number) {
  const io = new MemoryIo();
  const writer = new RunWriter(io, 'run', blockBytes);
  for (const { key, value } of rows) {
    const row = new ByteWriter(64);
    writeKey(row, key);
    const middle = row.length;
    writeValue(row, value);
    writer.add(row.view, 0, middle, row.length);
  }
  const read: Blobs['read'] = async (name, into) => {
    into.set(io.read(name));
    return io.read(name).length;
  };
  const shape = { keyColumns: 1, fields: [], plain: true };
  return { blobs: { read } as Blobs, table: resultTableOf([{ ...writer.finish(), shape }]) };
}

/** Follows Next to the end. */
async function everyPage({ blobs, table }, stored, filter: Filter, query: string) {
  const seen = [];
  for (let next: string | undefined = `/?${query}`; next; ) {
    const page = await readRowsPage(blobs, table, stored, filter, new Address(next));
    seen.push(...page.rows);
    next = page.pager.next;
  }
  return seen;
}

test('the pages hold each matching row once, in the order asked for', async () => {
  const key = fc.string({ unit: fc.constantFrom('a', 'b', 'c', 'é', '語', '😀'), minLength: 1, maxLength: 5 });
  const counts = fc.uniqueArray(fc.record({ key, value: fc.integer({ min: 1, max: 12 }) }), {
    selector: (row) => row.key,
    minLength: 1,
    maxLength: 400,
    size: 'max',
  });
  const choices = fc.record({
    highestFirst: fc.boolean(),
    column: fc.constantFrom(0, 1),
    down: fc.boolean(),
    search: fc.constantFrom('', 'a', 'é語'),
    hiding: fc.boolean(),
    blockBytes: fc.integer({ min: 1, max: 500 }),
  });
  const property = fc.asyncProperty(counts, choices, async (given, chosen) => {
    const { highestFirst, column, down, search, hiding, blockBytes } = chosen;
    const rows = given.toSorted(byKey).sort((a, b) => (highestFirst ? b.value - a.value : 0));
    const stored = { column: highestFirst ? 1 : 0, descending: highestFirst };
    const hides = hiding ? ({ key }: Row) => String(key).endsWith('b') : undefined;

    const ascending = rows.map((row, number) => ({ number, row }));
    if (highestFirst) ascending.reverse();
    ascending.sort((a, b) => (column === 0 ? byKey(a.row, b.row) : a.row.value - b.row.value));
    const expected = (down ? ascending.reverse() : ascending).filter(
      ({ row }) => row.key.includes(search) && !hides?.(row),
    );
    const query = `sort=${column}&order=${down ? 'down' : 'up'}`;
    expect(await everyPage(store(rows, blockBytes), stored, { search, hides }, query)).toMatchObject(
      expected.map(({ number, row }) => ({ number, cells: [row.key, String(row.value)] })),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test.each(['page=0', 'page=-1', 'page=x', 'sort=9', 'sort=__proto__'])('%s gives the first page', async (query) => {
  const rows = [{ key: 'a', value: 1 }];
  const seen = await everyPage(store(rows, 100), { column: 0, descending: false }, { search: '' }, query);
  expect(seen).toEqual([{ number: 0, cells: ['a', '1'] }]);
});
