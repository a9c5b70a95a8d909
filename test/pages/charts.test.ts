import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PERIODS, parsePeriod } from '../../shared/columns/calendar.ts';
import { drawLines, Series } from '../../web/pages/drawings/line.ts';
import { figureFormat } from '../../web/pages/format.ts';

function seriesOf(values: [label: string, value: number][]) {
  const series = new Series();
  for (const [label, value] of values) series.add({ start: 0, lengthMs: 0, ...parsePeriod(label), label, value });
  return series;
}

test.each([
  ['1234.5 7 -0.25', '1,234.50 7.00 -0.25'],
  ['9007199254740995 0', '9,007,199,254,740,995 0'],
  ['66.66666666666667 2 0.00012345678 0', '66.67 2.00 0.000123 0.00'],
  ['1e+999 1.5e-30', '1e+999 1.50e-30'],
])('the column %s is shown as %s', (numerals, shown) => {
  const column = numerals.split(' ');
  expect(column.map(figureFormat(column)).join(' ')).toBe(shown);
});

test('the name of a period gives back a span that starts it and holds the time', () => {
  const property = fc.property(fc.integer({ min: -1e12, max: 4e12 }), (time) => {
    for (const { name } of Object.values(PERIODS)) {
      const { start = Number.NaN, lengthMs = 0 } = parsePeriod(name(time)) ?? {};
      expect([name(start) === name(time), name(start - 1) === name(time), time - start < lengthMs]).toEqual([
        true,
        false,
        true,
      ]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
  for (const text of ['2025-13', 'Oslo', '12', '03/04/2025']) expect(parsePeriod(text)).toBeUndefined();
});

test('a line runs in the order of time, and a count drops to zero where a period is missing', () => {
  const series = seriesOf([
    ['2025-01-05', 20],
    ['2025-01-01', 40],
    ['2025-01-02', 10],
  ]);
  expect(drawLines([series], { figure: 'mean' })?.lines[0].path).toBe('M0 0L25 75L100 50');
  expect(drawLines([series], { figure: 'count', missingIsZero: true })).toMatchObject({
    summary: 'count from 2025-01-01 to 2025-01-05. The highest is 40, at 2025-01-01.',
    lines: [{ path: 'M0 0L25 75L50 100L75 100L100 50' }],
    valueTicks: ['40', '30', '20', '10', '0'].map((label) => ({ label })),
    timeTicks: [1, 2, 3, 4, 5].map((day) => ({ label: `${day} Jan`, x: 25 * (day - 1) })),
  });
});

test('a long line keeps few points, with its peak and its trough among them', () => {
  const value = (minute: number) => ({ 7777: 900, 12345: -4 })[minute] ?? minute % 10;
  const { points } = seriesOf(Array.from({ length: 20_000 }, (_, at) => [PERIODS.minute.name(60_000 * at), value(at)]));
  expect(points.length).toBeLessThanOrEqual(600);
  expect(points.map((point) => point.value)).toEqual(expect.arrayContaining([900, -4]));
});
