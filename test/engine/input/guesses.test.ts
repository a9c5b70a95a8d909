// Tasks that enter a file in the middle. A seed varies where they start and stop, and whether they guess.
import { gzipSync } from 'node:zlib';
import { mapReduce } from 'smelt-mapreduce';
import { file, run } from 'smelt-mapreduce/testing';
import { describe, expect, test } from 'vitest';
import { likelyRowEnd } from '../../../shared/formats/csv/guess.ts';
import { seededRandom } from '../../../shared/platform/random.ts';
import { zip } from './support.ts';

const SEEDS = Array.from({ length: 30 }, (_, seed) => seed + 1);

/** A table whose notes hold lines that look just like its rows, so that many guesses are wrong. */
function misleadingTable(seed: number) {
  const random = seededRandom(seed);
  let line = 2;
  const rows = Array.from({ length: 40 }, (_, index) => {
    const decoys = Math.floor(random() * 4);
    const row = { id: `row ${index}`, note: `a${'\ndecoy,b'.repeat(decoys)}`, line };
    line += 1 + decoys;
    return row;
  });
  return { rows, text: `id,note\n${rows.map(({ id, note }) => `${id},"${note}"\n`).join('')}` };
}

test('a wrong guess of the quote state runs again, and leaves nothing behind', async () => {
  let decoysMapped = 0;
  const notes = mapReduce({
    input: 'csv',
    map({ id, note }, emit, { count }) {
      if (id === 'decoy') decoysMapped++;
      count('rows');
      emit(id, note);
    },
  });
  for (const seed of SEEDS) {
    const { rows, text } = misleadingTable(seed);
    expect(await run(notes, [file('in.csv', text)], { seed, chunkSize: 20 })).toMatchObject({
      rows: rows.map(({ id, note }) => ({ key: id, value: note })),
      counters: { rows: rows.length },
    });
  }
  expect(decoysMapped).toBeGreaterThan(SEEDS.length);
});

test('a failure that only a wrong guess has caused does not fail the job', async () => {
  let thrown = 0;
  const strict = mapReduce({
    input: 'csv',
    map({ id }, emit) {
      if (id === 'decoy') throw new Error(`This is no row (${++thrown}).`);
      emit(id);
    },
  });
  for (const seed of SEEDS) {
    const { rows, text } = misleadingTable(seed);
    const outcome = await run(strict, [file('in.csv', text)], { seed, chunkSize: 20 });
    expect(outcome.rows.map(({ value }) => value)).toEqual(rows.map(({ id }) => id));
  }
  expect(thrown).toBeGreaterThan(5);
});

describe.each([
  ['plain', (text) => text],
  ['gzipped', (text) => gzipSync(text)],
  ['in a zip file', (text) => zip({ a: text })],
])('line numbers of a file that is %s', (_, save) => {
  const swallow = (get) => {
    try {
      return get();
    } catch {
      return 'swallowed';
    }
  };
  const columns = { records: 'csv', columns: { id: 'text' } } as const;

  test.each([
    ['context.line', { input: 'csv', map: (_, emit, context) => emit(swallow(() => context.line)) }],
    ['context.line with typed columns', { input: columns, map: (_, emit, { line }) => emit(line) }],
    [
      'batch.lines',
      {
        input: columns,
        scan: (emit) => ({
          scanBatch: (batch) => batch.lines.subarray(0, batch.size).forEach((line) => void emit(line)),
        }),
      },
    ],
  ])('are right in %s', async (_, step) => {
    for (const seed of SEEDS.slice(0, 10)) {
      const { rows, text } = misleadingTable(seed);
      const outcome = await run(mapReduce(step), [file('in', save(text))], { seed, chunkSize: 20 });
      expect(outcome.rows.map(({ value }) => value)).toEqual(rows.map(({ line }) => line));
    }
  });

  test('are right in chunk.line', async () => {
    const text = Array.from({ length: 100 }, (_, index) => `${index + 1}\n`).join('');
    const scan = (emit) => ({
      scan({ bytes, line }) {
        emit(line - Number.parseInt(bytes.toString(), 10), 1);
        return 1;
      },
    });
    for (const seed of SEEDS.slice(0, 10)) {
      const { rows } = await run(mapReduce({ scan, combine: Math.max }), [file('in', save(text))], {
        seed,
        chunkSize: 9,
      });
      expect(rows).toEqual([{ key: 0, value: 1 }]);
    }
  });

  test('are right in a failure, and in the list of skipped records', async () => {
    const picky = mapReduce({
      input: 'csv',
      map({ id }) {
        if (id === 'row 33') throw new Error('unlucky');
      },
    });
    for (const seed of SEEDS.slice(0, 10)) {
      const { rows, text } = misleadingTable(seed);
      const input = [file('in', save(text))];
      const { line } = rows[33];
      await expect(run(picky, input, { seed, chunkSize: 20 })).rejects.toThrow(`:${line}: step`);
      expect((await run(picky, input, { seed, chunkSize: 20, skipBad: 1 })).skipped).toMatchObject([{ line }]);
    }
  });
});

test('a gzip file that understates its size is still read once, by several tasks', async () => {
  const lines = Array.from({ length: 600 }, (_, index) => `line ${index}`);
  const members = [lines.slice(0, 500), lines.slice(500)].map((part) => gzipSync(`${part.join('\n')}\n`, { level: 0 }));
  const tasks = mapReduce({ map: (line, emit) => emit(line), teardown: (_, { count }) => count('tasks') });
  for (const seed of SEEDS.slice(0, 5)) {
    const { rows, counters } = await run(tasks, [file('in', Buffer.concat(members))], { seed, chunkSize: 50 });
    expect(rows.map(({ value }) => value)).toEqual(lines);
    expect(counters.tasks).toBeGreaterThan(1);
  }
});

test.each([
  ['prose in the middle column', (n) => `${n},"He said ""hi"",\nand left.\r\n\nThe end.",7\n`],
  ['prose in the last column', (n) => `${n},7,"One line\nand another"\n`],
  ['every field quoted', (n) => `"${n}","","a, b"\n`],
  ['marks for inches', (n) => `${n},pipe 5",7\n`],
])('the guess is right at every byte of a table with %s', (_, rowOf) => {
  const rows = Array.from({ length: 6 }, (_, n) => rowOf(n));
  const bytes = Buffer.from(rows.join(''));
  for (let least = 1; least <= rows[0].length * 4; least++) {
    const { end } = likelyRowEnd(bytes, least, { delimiter: ',', columns: ['a', 'b', 'c'], numbers: [] });
    expect(end).toBe(Math.ceil(least / rows[0].length) * rows[0].length);
  }
});
