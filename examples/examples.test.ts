import { readFileSync } from 'node:fs';
import { checkStable, file, run, runStream } from 'smelt-mapreduce/testing';
import { describe, expect, test } from 'vitest';
import anagrams from './anagrams.ts';
import join from './join.ts';
import liveWords from './live-words.ts';
import tfIdf from './tf-idf.ts';
import visits from './visits.ts';
import weather from './weather.ts';

const here = (path: string) => new URL(path, import.meta.url);
const data = (...names: string[]) => names.map((name) => file(name, readFileSync(here(`data/${name}`))));

test('anagrams', async () => {
  const { rows } = await checkStable(anagrams, data('words.txt'));
  expect(rows.map(({ value }) => value)).toEqual([
    ['enlist', 'listen', 'silent'],
    ['melts', 'smelt'],
    ['ore', 'roe'],
  ]);
});

test('a join of two inputs', async () => {
  const { rows } = await checkStable(join, { customers: data('customers.csv'), orders: data('orders.csv') });
  expect(rows).toEqual([
    { key: 'c2', value: { name: 'Brunel', item: 'rivets' } },
    { key: 'c1', value: { name: 'Ada', item: 'cards' } },
    { key: 'c2', value: { name: 'Brunel', item: 'girders' } },
  ]);
});

test("each visitor's pages in order of time", async () => {
  const { rows } = await checkStable(visits, data('views.jsonl'));
  expect(rows).toEqual([
    { key: 'v1', value: '/ → /anvils → /basket' },
    { key: 'v2', value: '/ → /help' },
  ]);
});

test('temperatures by station', async () => {
  const { rows, counters } = await checkStable(weather, data('weather.csv'));
  expect(rows).toEqual([
    { key: 'Lima', value: { min: 23.5, mean: 24.25, max: 25 } },
    { key: 'Oslo', value: { min: -4.5, mean: -1, max: 3 } },
  ]);
  expect(counters).toEqual({ 'missing readings': 1 });
  await expect(run(weather, ['station,celsius', 'Oslo,cold'])).rejects.toThrow('input:2: cold is not a temperature');
});

test('languages, bundled with its npm dependency', async () => {
  const { rows } = await run(here('languages.ts'), data('messages.txt'));
  expect(rows).toEqual([
    { key: 'English', value: 2 },
    { key: 'French', value: 1 },
    { key: 'German', value: 1 },
    { key: 'unknown', value: 1 },
  ]);
});

test('the live word count', async () => {
  const { rows, outputs } = await checkStable(liveWords, [], { params: { ticks: 6 } });
  expect(outputs['speak.out']).toHaveLength(6);
  expect(rows.slice(0, 3)).toEqual([
    { key: 'the', value: 8 },
    { key: 'iron', value: 4 },
    { key: 'and', value: 2 },
  ]);
});

test('tf-idf', async () => {
  const { rows } = await checkStable(tfIdf, data('essays/iron.txt', 'essays/bread.txt', 'essays/pots.txt'));
  expect(rows.map(({ key }) => key)).toEqual(['essays/bread.txt', 'essays/iron.txt', 'essays/pots.txt']);
  // Of its 12 words, "furnace" is two and in one file of three, and "hot" is three and in two files.
  expect(rows[1].value).toEqual([
    { word: 'furnace', weight: (2 / 12) * Math.log(3) },
    { word: 'hot', weight: (3 / 12) * Math.log(3 / 2) },
    { word: 'iron', weight: (1 / 12) * Math.log(3) },
  ]);
});

describe('call records', () => {
  const calls = here('calls/pipeline.yml');
  const posted = readFileSync(here('data/calls.jsonl'), 'utf8').trim().split('\n');
  const options = { params: { ticks: 7 } };

  test('are split, and totalled by the minute', async () => {
    const { results, counters } = await checkStable(calls, posted, options);
    expect(results.totals).toEqual([
      { key: ['2024-05-01T09:00:00Z', 'north'], value: { calls: 16, seconds: 915 } },
      { key: ['2024-05-01T09:00:00Z', 'south'], value: { calls: 11, seconds: 630 } },
      { key: ['2024-05-01T09:00:00Z', 'west'], value: { calls: 1, seconds: 45 } },
      { key: ['2024-05-01T09:01:00Z', 'north'], value: { calls: 2, seconds: 165 } },
      { key: ['2024-05-01T09:01:00Z', 'south'], value: { calls: 1, seconds: 60 } },
      { key: ['2024-05-01T09:01:00Z', 'west'], value: { calls: 1, seconds: 120 } },
    ]);
    expect(results.invalid).toHaveLength(6);
    expect(counters).toEqual({ 'validate.no length': 5, 'validate.no time in UTC': 1 });
  });

  test('give the same rows in batches, though the last call is late', async () => {
    const streamed = await runStream(
      calls,
      posted.map((call) => [call]),
      options,
    );
    expect(streamed.results).toEqual((await run(calls, posted, options)).results);
  });
});
