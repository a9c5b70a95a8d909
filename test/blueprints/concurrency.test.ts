import { setImmediate as turn } from 'node:timers/promises';
import { mapReduce, pipeline } from 'smelt-mapreduce';
import { checkStable, file, run } from 'smelt-mapreduce/testing';
import { expect, test } from 'vitest';

const LINES = Array.from({ length: 60 }, (_, index) => `${index + 1}`);

/** Later records often end sooner than earlier ones. */
async function dawdle(line: string) {
  for (let turns = (Number(line) * 7) % 11; turns > 0; turns--) await turn();
}

const twice = (concurrency: number) =>
  mapReduce({
    concurrency,
    async map(line, emit, context) {
      emit(`${line}`);
      await dawdle(line);
      emit(`${line} at ${context.line}`);
    },
  });

test('as many calls are in flight as concurrency allows, and a slow one does not hold up the next', async () => {
  let [inFlight, most, ended, endedBeforeFirst] = [0, 0, 0, 0];
  const step = mapReduce({
    params: { calls: { type: 'integer', description: 'How many at once.', default: 5 } },
    concurrency: ({ calls }) => calls,
    async map(line) {
      most = Math.max(most, ++inFlight);
      for (let turns = line === '1' ? 200 : 1; turns > 0; turns--) await turn();
      if (line === '1') endedBeforeFirst = ended;
      inFlight--;
      ended++;
    },
  });
  await run(step, LINES);
  expect([most, ended]).toEqual([5, 60]);
  expect(endedBeforeFirst).toBeGreaterThan(5);
  expect(endedBeforeFirst).toBeLessThan(30);
});

test('rows keep input order and their own lines, through further async steps', async () => {
  const noteLine = mapReduce({
    async map(text, emit, context) {
      await turn();
      emit(context.line, text);
    },
  });
  const chained = (concurrency: number) =>
    pipeline({ steps: { a: { use: twice(concurrency) }, b: { use: twice(concurrency) }, c: { use: noteLine } } });
  const { rows } = await run(chained(8), LINES);
  expect(rows.slice(0, 4).map(({ value }) => value)).toEqual(['1', '1 at 1', '1 at 1', '1 at 1 at 1']);
  expect(rows).toEqual((await run(chained(1), LINES)).rows);
  await checkStable(chained(8), LINES.slice(0, 12));
});

test('rows that meet a branch which bypasses the step keep one order', async () => {
  const pass = mapReduce({ map: (line, emit) => emit(line) });
  const diamond = (concurrency: number) =>
    pipeline({
      steps: { split: { use: pass }, slow: { use: twice(concurrency) }, quick: { use: pass } },
      topics: {
        raw: { consumers: ['split.in'] },
        both: { producers: ['split.out'], consumers: ['slow.in', 'quick.in'] },
        met: { producers: ['slow.out', 'quick.out'] },
      },
    });
  expect((await run(diamond(8), LINES)).rows).toEqual((await run(diamond(1), LINES)).rows);
});

test('the earliest bad record fails the job, and skipped ones leave nothing', async () => {
  const failing = mapReduce({
    concurrency: 8,
    async map(line, emit) {
      emit(line);
      if (line !== 'bad at once') await dawdle('3');
      if (line.startsWith('bad')) throw new Error(line);
    },
  });
  const input = [file('in.txt', 'a\nbad later\nb\nbad at once\nc\n')];
  await expect(run(failing, input)).rejects.toThrow('in.txt:2: step test threw: bad later\n  bad later');
  const { rows, skipped } = await run(failing, input, { skipBad: 2 });
  expect(rows.map(({ value }) => value)).toEqual(['a', 'b', 'c']);
  expect(skipped.map(({ line }) => line)).toEqual([2, 4]);
});

test('an emit after its own call has ended fails the job, although other calls are in flight', async () => {
  const late = mapReduce({
    concurrency: 4,
    async map(line, emit) {
      if (line === '1') setImmediate(() => emit(line));
      else await dawdle('3');
    },
  });
  await expect(run(late, LINES)).rejects.toThrow('emit was called after');
});

test('a concurrency that makes no sense is refused', () => {
  expect(() => mapReduce({ concurrency: 0, async map() {} })).toThrow(/concurrency/);
  expect(() => mapReduce({ concurrency: 2, scan: () => ({ scan: () => 0 }) })).toThrow('for an async map');
});
