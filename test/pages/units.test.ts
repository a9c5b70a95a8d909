import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Coalescer } from '../../web/pages/coalesce.ts';
import { drawBars } from '../../web/pages/drawings/bars.ts';
import { drawCloud } from '../../web/pages/drawings/cloud.ts';
import { drawTimeline, type TimedAttempt } from '../../web/pages/drawings/timeline.ts';
import { directionOf } from '../../web/pages/text/direction.ts';

test('a cloud holds every word, inside its frame, with no two overlapping', () => {
  const word = fc.record({
    text: fc.string({ unit: 'grapheme', minLength: 1, maxLength: 60 }),
    weight: fc.integer({ min: 1 }),
  });
  const property = fc.property(fc.array(word, { maxLength: 80, size: 'max' }), (given) => {
    const sorted = given.toSorted((a, b) => b.weight - a.weight);
    const { words, viewBox } = drawCloud(sorted);
    const [left, top, width, height] = viewBox.split(' ').map(Number);
    expect(words.map(({ text }) => text)).toEqual(sorted.map(({ text }) => text));
    const apart = (a, b) => a.left + a.width <= b.left || a.top + a.height <= b.top;
    for (const a of words) {
      expect(a.left >= left && a.top >= top).toBe(true);
      expect(a.left + a.width <= left + width && a.top + a.height <= top + height).toBe(true);
      expect(words.filter((b) => !apart(a, b) && !apart(b, a))).toEqual([a]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 25 });
});

test('bars share one zero, and negative ones go left of it', () => {
  expect(drawBars([{ value: 30 }, { value: -10 }, { value: 0 }])).toMatchObject([
    { x: 25, width: 75 },
    { x: 0, width: 25 },
    { x: 25, width: 0 },
  ]);
});

test('a timeline marks retries, twins and spills, and gives attempts that overlap a lane each', () => {
  const attempt = (worker: string, startedAt: number, endedAt: number, more?: Partial<TimedAttempt>): TimedAttempt => {
    return { id: 'a', worker, label: 'map words', startedAt, endedAt, outcome: 'committed', ...more };
  };
  const { rows } = drawTimeline([
    attempt('mapper/10', 0, 50, { outcome: 'lost' }),
    attempt('mapper/2', 0, 60, { spills: 2 }),
    attempt('mapper/2', 50, 100, { retry: true }),
    attempt('mapper/2', 60, 80, { speculative: true }),
  ]);
  expect(rows.map(({ worker, summary }) => `${worker}: ${summary}`)).toEqual([
    'mapper/2: 3 attempts, 1 retried task, 1 speculative twin, 2 spills',
    'mapper/10: 1 attempt, 1 failure',
  ]);
  expect(rows[0].bars).toMatchObject([
    { x: 0, width: 60, y: 2, spilled: true },
    { x: 50, width: 50, y: 22, classes: 'task-map committed retry' },
    { x: 60, width: 20, y: 2, classes: 'task-map committed speculative' },
  ]);
});

test.each([
  ['iPhone هو ', 'هاتف', ' ذكي', 'rtl'],
  ['and a line of English. iPhone ', 'هو', ' هاتف ذكي and one more of it', 'rtl'],
  ['هذا هو هاتف ذكي ', 'iPhone', ' Pro قديم لكنه يعمل جيدا', 'rtl'],
  ['', 'iPhone', ' هو هاتف', 'rtl'],
  ['', 'שלום', ' is how they greet', 'ltr'],
  ['', 'שלום', '!', 'rtl'],
  ['12 ', '34', '', 'ltr'],
])('a line of %j, %j and %j runs %s', (before, word, after, direction) => {
  expect(directionOf(before, word, after)).toBe(direction);
});

test('watchers share a rendering, but never one that began before they asked', async () => {
  const coalescer = new Coalescer<number>();
  let state = 1;
  const render = vi.fn(async () => state);
  expect(await coalescer.share('page', render)).toBe(1);
  state = 2;
  const crowd = await Promise.all(Array.from({ length: 200 }, () => coalescer.share('page', render)));
  expect(new Set(crowd)).toEqual(new Set([2]));
  expect(render).toHaveBeenCalledTimes(2);

  await expect(coalescer.share('other', () => Promise.reject(new Error('down')))).rejects.toThrow('down');
  expect(await coalescer.share('other', render)).toBe(2);
});
