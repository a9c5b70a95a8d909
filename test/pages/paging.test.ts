import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteWriter } from '../../shared/columns/bytes.ts';
import { writeKey } from '../../shared/columns/key-codec.ts';
import { writeValue } from '../../shared/columns/value-codec.ts';
import type { Arrangement } from '../../shared/jobs/results.ts';
import { Decimal, type Row, type Value } from '../../shared/model/data.ts';
import { resultTableOf } from '../../shared/shuffle/result-table.ts';
import { RunWriter } from '../../shared/shuffle/run.ts';
import { MemoryIo } from '../../shared/store/blob-io.ts';
import type { Blobs } from '../../shared/store/store.ts';
import { arrangeSmall, type Rows } from '../../web/api/arranged.ts';
import { Address } from '../../web/pages/address.ts';
import { PAGE_ROWS, pagerOf } from '../../web/pages/result/pager.ts';
import { takeRows } from '../../web/pages/result/paging.ts';

let runs = 0;

function store(rows: Row[], blockBytes = 100): Rows {
  const io = new MemoryIo();
  const writer = new RunWriter(io, `run-${runs++}`, blockBytes);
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
async function everyPage({ blobs, table }: Rows) {
  const seen: Row[] = [];
  for (let next = { href: '/', disabled: false }; !next.disabled; ) {
    const { offset, links } = pagerOf(new Address(next.href), table.rows);
    seen.push(...(await takeRows(blobs, table, { offset, limit: PAGE_ROWS }, ({ row }) => row)));
    next = links.next;
  }
  return seen;
}

async function arranged(values: Value[], arrangement: Arrangement) {
  const rows = await everyPage(await arrangeSmall(store(values.map((value) => ({ key: '', value }))), arrangement));
  return rows.map(({ value }) => value);
}

test('the pages hold each matching row once, in the order asked for', async () => {
  const key = fc.string({ unit: fc.constantFrom('a', 'b', 'c', '語'), minLength: 1, maxLength: 4 });
  const counts = fc.array(fc.record({ key, value: fc.integer({ min: -3, max: 12 }) }), {
    minLength: 1,
    maxLength: 200,
    size: 'max',
  });
  const choices = fc.record({
    sort: fc.record({ column: fc.constantFrom(0, 1), descending: fc.boolean() }),
    search: fc.constantFrom('', 'a', 'b語'),
    hidden: fc.constantFrom([], ['a', 'ab']),
    blockBytes: fc.integer({ min: 1, max: 500 }),
  });
  const property = fc.asyncProperty(counts, choices, async (rows, { blockBytes, ...arrangement }) => {
    const { sort, search, hidden } = arrangement;
    const compare = (a, b) => (sort.column ? a.value[0] - b.value[0] : Number(a.key > b.key) - Number(a.key < b.key));
    const expected = rows
      .map(({ key, value }, number) => ({ key, value: [value, number] }))
      .filter(({ key }) => key.includes(search) && !hidden.includes(key))
      .sort(
        (a, b) => Number(b.key === search) - Number(a.key === search) || (sort.descending ? -1 : 1) * compare(a, b),
      );
    const table = await arrangeSmall(store(rows, blockBytes), { ...arrangement, numbered: true });
    expect(await everyPage(table)).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('numbers sort as numbers however they are stored, text in any case, and empty cells last both ways', async () => {
  const large = ['9007199254740992', new Decimal('9007199254740992.5'), 9007199254740993n];
  const ascending = ['-10', -2.5, '1', 2, '10', '11', ...large, 'apple', 'Banana', 'Éclair', 'egg', 'zebra'];
  const shuffled = [
    null,
    ...ascending.filter((_, at) => at % 2),
    '',
    ...ascending.filter((_, at) => at % 2 === 0).reverse(),
  ];
  const sorted = (descending: boolean) => arranged(shuffled, { sort: { column: 1, descending } });
  expect(await sorted(false)).toEqual([...ascending, null, '']);
  expect(await sorted(true)).toEqual([...ascending.toReversed(), null, '']);
});

const CELLS = [
  'A 12" Pizza',
  '12" Pizza',
  'CORP\\bob',
  'Москва',
  'İzmir',
  'ΟΔΟΣ',
  'cafe\u0301',
  1234.5,
  2.675,
  { a: ['x'] },
];

test.each([
  ['12" pizza', ['12" Pizza', 'A 12" Pizza']],
  ['corp\\BOB', ['CORP\\bob']],
  [' москва ', ['Москва']],
  ['izmir', ['İzmir']],
  ['οδος', ['ΟΔΟΣ']],
  ['CAFÉ', ['cafe\u0301']],
  ['1,234.50', [1234.5]],
  ['2.68', [2.675]],
  ['"a":["x', [{ a: ['x'] }]],
  ['.*', []],
])('a search for %s finds what the page shows, with an exact match first', async (search, found) => {
  expect(await arranged(CELLS, { search })).toEqual(found);
});

test('rows that were dropped from memory while someone read them are arranged again', async () => {
  const rows = store([3, 1, 2].map((value) => ({ key: 'k', value })));
  const sorted = await arrangeSmall(rows, { sort: { column: 1, descending: false } });
  for (const search of 'abcde') await arrangeSmall(rows, { search });
  expect((await everyPage(sorted)).map(({ value }) => value)).toEqual([1, 2, 3]);
});

test.each([
  ['0', 1],
  ['-1', 1],
  ['x', 1],
  ['2', 2],
  ['99', 3],
])('page=%s of three is page %i', (asked, page) => {
  expect(pagerOf(new Address(`/?page=${asked}`), 101).page).toBe(page);
});
