// Checked by the compiler, and never run.
import { type Emit, mapReduce, max, mean, min, pipeline, source, sum, together, top } from 'smelt-mapreduce';
import { expectTypeOf } from 'vitest';

export const withNoAnnotationOnMap = mapReduce({
  map(line, emit) {
    for (const tag of line.match(/#\w+/g) ?? []) emit(tag, 1);
    // @ts-expect-error combine takes numbers
    emit('tag', 'one');
  },
  combine: (a: number, b: number) => a + b,
});

export const fromMapToOrder = mapReduce({
  map: (line, emit: Emit<[string, number], number>) => emit([line, 1], 1),
  combine: top(2),
  async reduce(key, [best]) {
    expectTypeOf(key).toEqualTypeOf<[string, number]>();
    expectTypeOf(best).toEqualTypeOf<number[]>();
    return best.length > 1 ? best.join() : undefined;
  },
  order: (_key, value) => expectTypeOf(value).toEqualTypeOf<string>().toString(),
});

export const throughCombiners = mapReduce({
  map: (line, emit) => emit(line, 1),
  combine: together({ min, mean, max, sum }),
  reduce(_key, [all]) {
    expectTypeOf(all).toEqualTypeOf<{ min: number; mean: number; max: number; sum: number }>();
  },
});

export const latestText = mapReduce({
  map: (line, emit: Emit<string, string>) => emit(line, line),
  combine: max,
  reduce: (_key, [latest]) => expectTypeOf(latest).toEqualTypeOf<string>(),
});

export const fromDeclarations = mapReduce({
  params: {
    mode: { type: 'enumeration', description: '', values: ['a', 'b'], default: 'a' },
    wait: { type: 'duration', description: '', default: '1s' },
    column: { type: 'string', description: '', required: true },
    strict: { type: 'boolean', description: '' },
  },
  input: ({ column }) => ({ records: 'csv', columns: [column] }),
  setup: async ({ params }) => new Set([params.column]),
  map(row, _emit, { params, state }) {
    expectTypeOf(row).toEqualTypeOf<Record<string, string>>();
    expectTypeOf(state).toEqualTypeOf<Set<string>>();
    expectTypeOf({ ...params }).toEqualTypeOf<{
      mode: 'a' | 'b';
      wait: number;
      column: string;
      strict: boolean | undefined;
    }>();
  },
});

export const portsByName = pipeline({
  steps: {
    clock: { use: source({ generate: (tick, emit, { params }) => emit(tick * params.every) }) },
    split: { use: mapReduce({ outlets: ['odd', 'even'], map() {} }) },
    count: { use: 'words' },
  },
  topics: {
    good: { producers: ['clock.out', 'split.odd'], consumers: ['split.in', 'count.in'] },
    // @ts-expect-error split has no outlet "out"
    misspelt: { producers: ['split.out'] },
    // @ts-expect-error a source has no inlet
    backwards: { consumers: ['clock.in'] },
  },
});
