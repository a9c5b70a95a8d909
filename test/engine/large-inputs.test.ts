// The hot loops against plain oracles, on inputs large enough to fill their windows, queues, tables and batches.

import { mapReduce, pipeline } from 'smelt-mapreduce';
import { file, run } from 'smelt-mapreduce/testing';
import { expect, test } from 'vitest';
import { countLineEnds } from '../../shared/formats/text/lines.ts';
import { TokenCounter } from '../../shared/operators/tokenise/token-counter.ts';
import { seededRandom } from '../../shared/platform/random.ts';
import { pairsOf } from '../support/builtins.ts';

const SEEDS = [1, 2];

function dice(seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (choices) => choices[below(choices.length)];
  const text = (units, length) => Array.from({ length }, () => pick(units)).join('');
  return { below, pick, text };
}

const increase = (counts, key, by = 1) => counts.set(key, (counts.get(key) ?? 0) + by);
const byBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** Fails with a few entries, where a diff of two large maps would take minutes. */
function expectSame(found, expected) {
  expect([...expected].filter(([key, value]) => found.get(key) !== value).slice(0, 3)).toEqual([]);
  expect(found.size).toBe(expected.size);
}

test.each(SEEDS)('tokens are counted through queues that fill many times over, with seed %i', (seed) => {
  const { below, pick, text } = dice(seed);
  const pool = Array.from({ length: 120_000 }, () => text(['a', 'b', '\0', 'é', 'x', 'y'], 1 + below(pick([14, 34]))));
  const expected = new Map();
  const found = new Map();
  const counter = new TokenCounter(' \n', seed === 1 ? 1 << 26 : 1 << 22, (token, count) =>
    increase(found, token, count),
  );
  for (let piece = 0; piece < 6; piece++) {
    const tokens = Array.from({ length: below(200_000) }, () => pick(pool));
    tokens.splice(below(tokens.length), 0, 'z'.repeat(16_380 + below(8)));
    for (const token of tokens) increase(expected, token);
    expect(counter.add(Buffer.from(tokens.join(pick([' ', ' \n']))))).toBe(tokens.length);
  }
  counter.flush();
  expectSame(found, expected);
});

test.each(SEEDS)('line ends are counted wherever they fall, with seed %i', (seed) => {
  const { below, text } = dice(seed);
  for (let round = 0; round < 2000; round++) {
    const lines = text(['\r', '\n', 'a', '\x8a', '\x0b'], below(70));
    expect(countLineEnds(Buffer.from(lines, 'latin1'))).toBe(lines.split(/\r\n|\r|\n/).length - 1);
  }
});

test.each(SEEDS)('a large CSV is grouped as by bigint arithmetic, with seed %i', async (seed) => {
  const { below, pick, text } = dice(seed);
  const digits = (length) => text([...'0123456789'], length);
  const odd = [
    () => '',
    () => `900719925474099${below(5)}`,
    () => `9${digits(14)}`,
    () => `${digits(1)}.${digits(1 + below(25))}`,
  ];
  const number = () =>
    (below(20) ? `${below(1000)}${pick(['', '.5', '.25'])}` : pick(odd)()).replace(/^(?=.)/, pick(['', '-']));
  const units = (written) => {
    const [, whole, fraction = '', exponent = 0] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(String(written));
    return BigInt(whole + fraction) * 10n ** BigInt(30 + Number(exponent) - fraction.length);
  };
  const letters = () => (below(30) ? ['a', 'b', 'é'] : ['a', ',', '"', '\n', '\r\n', '\0']);
  const names = Array.from({ length: seed === 1 ? 20_000 : 40 }, () => `n${text(letters(), below(20))}`);
  const cell = (value) => (/[",\n]/.test(value) || below(4) === 0 ? `"${value.replaceAll('"', '""')}"` : value);
  const rows = Array.from({ length: 40_000 }, () => [pick(names), number(), pick(['', 'x', 'y,z'])]);
  const ending = pick(['\n', '\r\n']);
  const content = [['k', 'v', 'j'], ...rows].map((row) => row.map(cell).join(',')).join(ending);
  const by = seed % 2 ? 'k' : 'k,j';

  const groups = new Map();
  for (const [k, v, j] of rows) {
    const key = JSON.stringify(by === 'k' ? k : [k, j]);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(v);
  }
  const expected = new Map();
  for (const [key, cells] of groups) {
    const numbers = cells.flatMap((v) => (v ? [units(v)] : [])).sort((a, b) => (a < b ? -1 : 1));
    const figures = numbers.length > 0 ? [numbers.reduce((a, b) => a + b), numbers[0], numbers.at(-1)] : [];
    expected.set(key, [cells.length, ...figures].join());
  }
  // A random name may hold commas and a line end that make both its lines look like rows, so the quotes are vouched for.
  const params = { by, sum: 'v', min: 'v', max: 'v', decimal: 'point', quotes: true };
  const pairs = await pairsOf('group', { 'in.csv': content }, params, { chunkSize: 17_000 + below(400_000) });
  const figuresOf = ({ count, ...figures }) =>
    [count, ...Object.values(figures).flatMap((figure) => (figure === null ? [] : [units(figure)]))].join();
  expectSame(new Map(pairs.map(([key, value]) => [JSON.stringify(key), figuresOf(value)])), expected);
});

test.each(SEEDS)('keys that share hundreds of bytes are merged in order, with seed %i', async (seed) => {
  const { below, pick, text } = dice(seed);
  const starts = [0, 11, 370, 374, 377, 600].map((length) => 'p'.repeat(length));
  const lines = Array.from({ length: 800 }, () => pick(starts) + text(['a', 'p', 'é'], 1 + below(7)));
  const places = mapReduce({
    map: (line, emit, context) => emit(line, context.line),
    reduce: (_, values) => [...values].join(),
  });
  const expected = [...new Set(lines)].sort(byBytes).map((key) => ({
    key,
    value: lines.flatMap((line, index) => (line === key ? [index + 1] : [])).join(),
  }));
  const { rows } = await run(places, [file('in', lines.join('\n'))], { seed, chunkSize: 30_000 });
  expect(rows).toEqual(expected);
});

test('a CSV scanner and the word counter that it feeds take turns at one window', async () => {
  const { below, text } = dice(1);
  const names = Array.from(
    { length: 20_000 },
    () => `${text([...'abc'], 1 + below(9))} ${text([...'xé'], below(16))}y`,
  );
  const firstColumn = mapReduce({
    input: { records: 'table', columns: ['k'] },
    scan: (emit) => ({
      scanBatch(batch) {
        for (let row = 0; row < batch.size; row++) emit(batch.text('k').get(row));
      },
    }),
  });
  const both = pipeline({
    steps: { column: { use: firstColumn }, words: { use: 'words' } },
    topics: {
      raw: { consumers: ['column.in'] },
      cells: { producers: ['column.out'], consumers: ['words.in'] },
      counts: { producers: ['words.out'] },
    },
  });
  const { rows } = await run(both, [file('in.csv', `k,v\n${names.map((name) => `${name},1\n`).join('')}`)]);
  const expected = new Map();
  for (const word of names.join(' ').split(' ')) increase(expected, word);
  expectSame(new Map(rows.map(({ key, value }) => [key, value])), expected);
});
