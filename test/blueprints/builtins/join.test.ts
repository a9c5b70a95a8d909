import { pipeline } from 'smelt-mapreduce';
import { checkStable, file, run } from 'smelt-mapreduce/testing';
import { expect, test } from 'vitest';

const sides = (left: string, right: string) => ({ left: [file('left', left)], right: [file('right', right)] });
const TRIPS = 'station,name\nb,Bo\nx,Xi\n,Noa\na,Al\n';
const STATIONS = '{"name":"a","town":"Oslo"}\n{"name":"b","town":"Rome","docks":3}\n{"name":"c"}\n{"town":"Lima"}\n';

test('a row has the columns of both sides, and a left name gives way to a right one', async () => {
  const { rows } = await checkStable('join', sides(TRIPS, STATIONS), { params: { on: 'station:name', kind: 'full' } });
  const none = { name: null, town: null, docks: null };
  expect(rows).toEqual([
    { key: 'b', value: { station: 'b', 'left.name': 'Bo', name: 'b', town: 'Rome', docks: 3 } },
    { key: 'x', value: { station: 'x', 'left.name': 'Xi', ...none } },
    { key: null, value: { station: '', 'left.name': 'Noa', ...none } },
    { key: 'a', value: { station: 'a', 'left.name': 'Al', name: 'a', town: 'Oslo' } },
    { key: null, value: { station: null, 'left.name': null, town: 'Lima' } },
    { key: 'c', value: { station: null, 'left.name': null, name: 'c' } },
  ]);
});

test('a column that both sides are joined on comes once, and a number matches its text', async () => {
  const { rows } = await run('join', sides('id,a\n7,x\n8,y\n', '{"id":7,"b":1}\n{"id":9,"b":2}'), {
    params: { on: 'id', kind: 'full' },
  });
  expect(rows.map(({ value }) => value)).toEqual([
    { id: 7, a: 'x', b: 1 },
    { id: '8', a: 'y', b: null },
    { id: 9, a: null, b: 2 },
  ]);
});

test.each([
  ['inner', ['a hot', 'b hot', 'd one']],
  ['left', ['e null', 'a hot', 'b hot', 'c null', 'd one']],
  ['full', ['e null', 'null none', 'a hot', 'b hot', 'c null', 'd one', 'null two']],
  ['anti', ['e undefined', 'c undefined']],
])('a right side too large to send, with one huge key, is shuffled for %s', async (kind, expected) => {
  const hot = Array.from({ length: 130 }, (_, row) => `hot,hot,${row},${'x'.repeat(100_000)}\n`).join('');
  const input = sides('k,l\none,d\nhot,a\nlone,c\n,e\nhot,b\n', `k,r,n,pad\ntwo,two,0,\n${hot}one,one,0,\n,none,0,\n`);
  const { rows } = await run('join', input, { params: { on: 'k', kind } });
  const pairs = rows.map(({ value }) => `${value.l} ${value.r}`);
  expect([...new Set(pairs)]).toEqual(expected);
  const numbers = rows.filter(({ value }) => value.l === 'b').map(({ value }) => Number(value.n));
  expect(numbers).toEqual(kind === 'anti' ? [] : [...Array(130).keys()]);
});

test.each([
  ['inner', []],
  ['full', ['x', 'y']],
])('with no left rows, %s gives what it keeps of a small right side', async (kind, kept) => {
  const { rows } = await checkStable('join', sides('k,l\n', 'k,r\n1,x\n2,y\n'), { params: { on: 'k', kind } });
  expect(rows.map(({ value }) => value.r)).toEqual(kept);
});

test('its rows feed group in a pipeline', async () => {
  const byTown = pipeline({
    steps: {
      pair: { use: 'join', params: { on: 'station:name', kind: 'left' } },
      sum: { use: 'group', params: { by: 'town', sum: 'docks' } },
    },
    topics: {
      left: { consumers: ['pair.left'] },
      right: { consumers: ['pair.right'] },
      pairs: { producers: ['pair.out'], consumers: ['sum.in'] },
      result: { producers: ['sum.out'] },
    },
  });
  expect((await run(byTown, sides(TRIPS, STATIONS))).rows).toEqual([
    { key: null, value: { count: 2, 'sum(docks)': null } },
    { key: 'Oslo', value: { count: 1, 'sum(docks)': null } },
    { key: 'Rome', value: { count: 1, 'sum(docks)': 3 } },
  ]);
});

test.each([
  ['stop:name', /no column "stop".*"station", "name"/],
  ['station:title', /no column "title".*"name", "town"/],
  ['a:b:c', /will not do for on/],
])('on=%s is refused', async (on, message) => {
  await expect(run('join', sides(TRIPS, STATIONS), { params: { on } })).rejects.toThrow(message);
});

test('columns whose names are numbers or `__proto__` are kept like any other', async () => {
  const { rows } = await checkStable('join', sides('id,2025,__proto__\na,1,2\n', 'id,2024\na,3\n'), {
    params: { on: 'id' },
  });
  expect(rows.map(({ value }) => JSON.stringify(value))).toEqual(['{"2024":"3","2025":"1","id":"a","__proto__":"2"}']);
});

test('cells with escapes or control characters are whole, and a bad row is skipped alone', async () => {
  const left = 'id,a,b\n1,"say ""hi""",x\x01y\n2,one,two,three\n3,short\n4,"two\nlines",é\n';
  const { rows, skipped } = await checkStable('join', sides(left, 'id,c\n1,p\n2,q\n3,r\n4,s\n'), {
    params: { on: 'id' },
    skipBad: 1,
  });
  expect(rows.map(({ value }) => value)).toEqual([
    { id: '1', a: 'say "hi"', b: 'x\x01y', c: 'p' },
    { id: '3', a: 'short', b: '', c: 'r' },
    { id: '4', a: 'two\nlines', b: 'é', c: 's' },
  ]);
  expect(skipped).toMatchObject([{ file: 'left', line: 3 }]);
});
