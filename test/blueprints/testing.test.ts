import { BadRecord, mapReduce, mean, pipeline, source, sum, top } from 'smelt-mapreduce';
import { checkStable, file, run, runStream } from 'smelt-mapreduce/testing';
import { describe, expect, test } from 'vitest';

const values = (rows) => rows.map(({ value }) => value);
const numbers = Array.from({ length: 20 }, (_, n) => String((n * 7) % 10));

describe('one step', () => {
  test('that only maps keeps input order, though it waits', async () => {
    const slow = mapReduce({
      async map(line, emit, context) {
        if (line === '7') await new Promise(setImmediate);
        emit(`${context.file}:${context.line} ${line}`);
      },
    });
    const { rows } = await checkStable(slow, [file('a', '7\n1\n'), file('b', '7\r\n2')]);
    expect(values(rows)).toEqual(['a:1 7', 'a:2 1', 'b:1 7', 'b:2 2']);
  });

  test('takes values as another step would pass them', async () => {
    const total = mapReduce({ map: ({ id, n }: { id: number; n: number }, emit) => emit([id], n), combine: sum });
    const { rows } = await run(total, [
      { id: 10, n: 1 },
      { id: 9, n: 2 },
      { id: 10, n: 3 },
    ]);
    expect(rows).toEqual([
      { key: [9], value: 2 },
      { key: [10], value: 4 },
    ]);
  });

  test('carries bigints and bytes', async () => {
    const step = mapReduce({
      map: (line, emit) => emit('k', { big: BigInt(line), bytes: Uint8Array.of(1) }),
      reduce: (_key, [first]) => first,
    });
    const [{ big, bytes }] = values((await run(step, ['12345678901234567890'])).rows);
    expect([big, [...bytes]]).toEqual([12345678901234567890n, [1]]);
  });

  test('has parameters, a mount, state and counters', async () => {
    const step = mapReduce({
      params: { list: { type: 'string', description: 'Which list.', required: true } },
      mounts: { lists: 'lists of words' },
      setup: async ({ sideFile, params }) => new TextDecoder().decode(sideFile(`lists/${params.list}`)).split(' '),
      map: (line, emit, { state, count }) => (state.includes(line) ? emit(line) : count('unknown')),
    });
    const options = { params: { list: 'trees' }, sideFiles: { 'lists/trees': 'oak elm' } };
    expect(await run(step, ['oak', 'cat', 'dog'], options)).toMatchObject({
      rows: [{ value: 'oak' }],
      counters: { unknown: 2 },
    });
    await expect(run(step, [], { params: options.params })).rejects.toThrow('needs files in the mount "lists"');
    await expect(run(step, [], { ...options, params: { lsit: 'x' } })).rejects.toThrow('Did you mean "list"?');
  });

  test('may skip bad records', async () => {
    const picky = mapReduce({
      map(line, emit) {
        if (line === 'x') throw new BadRecord('No x.');
        emit(line);
      },
    });
    expect(await run(picky, ['a', 'x'], { skipBad: 1 })).toMatchObject({
      rows: [{ value: 'a' }],
      skipped: [{ file: 'input', line: 2, reason: 'No x.' }],
    });
  });

  test('may gather in map and emit in teardown', async () => {
    const lines = mapReduce({
      setup: () => ({ seen: 0 }),
      map: (_line, _emit, { state }) => state.seen++,
      teardown: (emit, { state }) => emit('lines', state.seen),
      combine: sum,
    });
    expect((await checkStable(lines, numbers)).rows).toEqual([{ key: 'lines', value: 20 }]);
  });

  test('may give a standard name to a parameter of its own', async () => {
    const step = mapReduce({
      input: 'csv',
      params: { header: { type: 'boolean', description: 'Whether to name the column.', default: true } },
      map: (row, emit, { params }) => emit(params.header ? `b: ${row.b}` : row.b),
    });
    expect(values((await run(step, ['a,b', '1,2'])).rows)).toEqual(['b: 2']);
  });

  test('is told that combine must return', async () => {
    const step = mapReduce({ map: (line, emit) => emit(line, [1]), combine: (() => {}) as never });
    await expect(run(step, ['a', 'a'])).rejects.toThrow('It must return the combined value');
  });

  test('is told that values are not an array, and does not lose its keys', async () => {
    const step = mapReduce({ map: (line, emit) => emit(line, 1), reduce: (_key, all) => (all as unknown[]).length });
    await expect(run(step, ['a'])).rejects.toThrow('[...values]');
  });

  test('may be a built-in, or have no input', async () => {
    expect((await run('words', ['a bb bb'])).rows).toEqual([
      { key: 'bb', value: 2 },
      { key: 'a', value: 1 },
    ]);
    expect((await run('words')).rows).toEqual([]);
    const clock = source({ generate: (tick, emit) => emit(tick) });
    expect(values((await run(clock, [], { params: { ticks: 3, every: '1h' } })).rows)).toEqual([0, 1, 2]);
  });
});

describe('a pipeline', () => {
  const parity = mapReduce({
    outlets: ['even', 'odd'],
    map: (line, emit) => emit.to(Number(line) % 2 ? 'odd' : 'even')({ n: Number(line) }),
  });
  const through = (step, grouping) =>
    pipeline({
      steps: { parity: { use: parity }, last: { use: step } },
      topics: {
        raw: { consumers: ['parity.in'] },
        both: { producers: ['parity.even', 'parity.odd'], consumers: ['last.in'], grouping },
        odd: { producers: ['parity.odd'] },
        result: { producers: ['last.out'] },
      },
    });

  test("shows each outlet's output", async () => {
    const double = mapReduce({ map: ({ n }: { n: number }, emit) => emit(n * 2) });
    const { outputs, results } = await run(through(double, 'shuffle'), ['1', '2', '3']);
    expect(Object.keys(results)).toEqual(['odd', 'result']);
    expect(Object.entries(outputs).map(([port, rows]) => [port, values(rows)])).toEqual([
      ['parity.even', [{ n: 2 }]],
      ['parity.odd', [{ n: 1 }, { n: 3 }]],
      ['last.out', [2, 4, 6]],
    ]);
  });

  test('grouped "global" gives one task everything, in order', async () => {
    const collect = mapReduce({
      setup: (): number[] => [],
      map: ({ n }: { n: number }, _emit, { state }) => state.push(n),
      teardown: (emit, { state }) => emit(state.join('')),
    });
    const { results } = await checkStable(through(collect, 'global'), numbers);
    expect(values(results.result)).toEqual([numbers.join('')]);
  });

  test('grouped by a field gives equal records to one task, side by side', async () => {
    const distinct = mapReduce({
      setup: () => ({ previous: -1 }),
      map({ n }: { n: number }, emit, { state }) {
        if (n !== state.previous) emit(n);
        state.previous = n;
      },
    });
    const blueprint = through(distinct, { fields: ['n'] });
    const { results } = await checkStable(blueprint, numbers);
    expect(values(results.result)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    expect((await runStream(blueprint, [numbers.slice(0, 12), [], numbers.slice(12)])).results).toEqual(results);
  });

  const chain = (first, second) =>
    pipeline({
      steps: { first, second },
      topics: {
        raw: { consumers: ['first.in'] },
        between: { producers: ['first.out'], consumers: ['second.in'] },
        result: { producers: ['second.out'] },
      },
    });

  test.each([0, 1])('passes on an object as it was when emitted, with skipBad %i', async (skipBad) => {
    const reusing = mapReduce({
      map(_line, emit) {
        for (const record = { n: 0 }; record.n < 2; record.n++) emit(record);
      },
    });
    for (const map of [(record, emit) => emit(record), async (record, emit) => emit(record)]) {
      const { rows } = await run(chain({ use: reusing }, { use: mapReduce({ map }) }), ['a'], { skipBad });
      expect(values(rows)).toEqual([{ n: 0 }, { n: 1 }]);
    }
  });

  test("keeps one consumer's changes from another", async () => {
    const changing = mapReduce({ map: (record: { n: number }, emit) => emit(++record.n) });
    const { results } = await run(through(changing, 'shuffle'), ['1']);
    expect([values(results.result), values(results.odd)]).toEqual([[2], [{ n: 1 }]]);
  });

  test.each([
    [
      { use: 'grep', params: { text: 'oak' } },
      { use: 'words' },
      [
        ['oak', 2],
        ['elm', 1],
      ],
    ],
    [
      { use: 'sort', params: { numeric: true } },
      { use: 'words' },
      [
        ['oak', 2],
        ['elm', 1],
        ['fir', 1],
      ],
    ],
    [
      { use: 'words' },
      { use: 'sort' },
      [
        ['elm', 1],
        ['fir', 1],
        ['oak', 1],
      ],
    ],
    [
      { use: 'words' },
      { use: 'group', params: { by: 'value' } },
      [
        ['1', { count: 2 }],
        ['2', { count: 1 }],
      ],
    ],
  ])('feeds the rows of %j to %j', async (first, second, expected) => {
    const { rows } = await run(chain(first, second), ['oak elm', 'fir', 'oak']);
    expect(rows.map(({ key, value }) => [key, value])).toEqual(expected);
  });

  test('has parameters for reading files only where files are read', async () => {
    const params = { 'second.encoding': 'latin1' };
    await expect(run(chain({ use: 'sort' }, { use: 'words' }), [], { params })).rejects.toThrow('no parameter');
  });

  test('names the inputs that it has', async () => {
    await expect(run(through(mapReduce({ map() {} }), 'shuffle'), { row: ['1'] })).rejects.toThrow(
      'Did you mean "raw"?',
    );
  });
});

describe('checkStable', () => {
  const combining = (combine) => mapReduce({ map: (line, emit) => emit('k', Number(line) / 10), combine });

  test.each([
    ['an average of averages', (a, b) => (a + b) / 2],
    ['a subtraction', (a, b) => a - b],
    ['a count that ignores what was combined before', (a) => a + 1],
  ])('catches %s', async (_, combine) => {
    await expect(checkStable(combining(combine), numbers)).rejects.toThrow(/Row 1 of "result" depends on how/);
  });

  test('catches plain addition of fractions, which sum does exactly', async () => {
    const tenths = Array(20).fill('1');
    await expect(
      checkStable(
        combining((a, b) => a + b),
        tenths,
      ),
    ).rejects.toThrow('use sum or mean');
    expect(values((await checkStable(combining(sum), tenths)).rows)).toEqual([2]);
  });

  test('catches a fault in as few as three records', async () => {
    await expect(
      checkStable(
        combining((a, b) => a - b),
        ['1', '2', '3'],
      ),
    ).rejects.toThrow('associative');
  });

  test('catches state that passes between records', async () => {
    const numbered = mapReduce({ setup: () => ({ n: 0 }), map: (_line, emit, { state }) => emit(state.n++) });
    await expect(checkStable(numbered, numbers)).rejects.toThrow('depends on how');
  });

  test('passes what is associative, even if it is not commutative', async () => {
    expect(values((await checkStable(combining(mean), numbers)).rows)).toEqual([0.45]);
    const joined = mapReduce({ map: (line, emit) => emit('k', line), combine: (a: string, b: string) => a + b });
    expect(values((await checkStable(joined, numbers)).rows)).toEqual([numbers.join('')]);
  });
});

test('top keeps what was emitted, though map goes on to change the object', async () => {
  const reused = { length: 0 };
  const longest = mapReduce({
    map: (line, emit) => emit('all', Object.assign(reused, { length: line.length })),
    combine: top(2, ({ length }) => length),
  });
  const { rows } = await run(longest, ['a', 'dddd', 'ccc', 'bb']);
  expect(rows).toEqual([{ key: 'all', value: [{ length: 4 }, { length: 3 }] }]);
});

test('a value that is emitted under two keys is not shared by their partial results', async () => {
  const byDay = mapReduce({
    map(day, emit) {
      const visit = { [day]: { visits: 1 } };
      for (const key of ['one', 'other']) emit(key, visit);
    },
    combine(earlier, later) {
      for (const day of Object.keys(later)) {
        if (earlier[day]) earlier[day].visits += later[day].visits;
        else earlier[day] = later[day];
      }
      return earlier;
    },
  });
  const expected = { mon: { visits: 1 }, tue: { visits: 2 } };
  expect(values((await run(byDay, ['mon', 'tue', 'tue'])).rows)).toEqual([expected, expected]);
});
