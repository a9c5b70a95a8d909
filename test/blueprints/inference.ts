// Checked by the compiler, and never run.
import {
  type Chain,
  count,
  distinct,
  type Emit,
  input,
  mapReduce,
  max,
  mean,
  median,
  min,
  pipeline,
  type Row,
  source,
  sum,
  together,
  top,
} from 'smelt-mapreduce';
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

const trips = input('trips', { records: 'csv', columns: { station: 'text', seconds: 'number', fee: 'number?' } });
const stations = input('stations', { records: 'csv', columns: { name: 'text', town: 'text' } });
type Trip = { station: string; seconds: number; fee: number | null };
type Station = { name: string; town: string };
const recordOf = <T>(_chain: Chain<T>): T => undefined as T;

const towns = trips
  .filter((trip) => trip.seconds > 600)
  .join(
    stations,
    (trip) => trip.station,
    (station) => station.name,
  )
  .groupBy(([, station]) => station.town);
expectTypeOf(recordOf(towns.combine(([trip]) => trip.seconds, together({ count, max })))).toEqualTypeOf<
  Row<string, { count: number; max: number }>
>();
expectTypeOf(recordOf(towns.combine(([trip]) => trip.fee, median))).toEqualTypeOf<Row<string, number>>();
expectTypeOf(recordOf(towns.combine(([trip]) => trip.station, max))).toEqualTypeOf<Row<string, string>>();
expectTypeOf(
  recordOf(
    towns.combine(
      ([trip]) => trip.seconds,
      (a, b) => a + b,
    ),
  ),
).toEqualTypeOf<Row<string, number>>();
expectTypeOf(recordOf(towns.combine(together({ count, distinct })))).toEqualTypeOf<
  Row<string, { count: number; distinct: number }>
>();
expectTypeOf(recordOf(towns.reduce(async (_, pairs) => [...pairs][0][1]))).toEqualTypeOf<Row<string, Station>>();
expectTypeOf(
  recordOf(trips.groupBy((trip) => [trip.station, trip.seconds]).combine(top(2, (trip) => trip.seconds))).value,
).toEqualTypeOf<Trip[]>();
expectTypeOf(
  recordOf(
    trips.join(
      stations,
      (trip) => trip.station,
      (station) => station.name,
      { kind: 'left' },
    ),
  ),
).toEqualTypeOf<[Trip, Station | null]>();
expectTypeOf(
  recordOf(
    input()
      .flatMap((line) => line.split(' '))
      .map(async (word) => word.length)
      .union(stations),
  ),
).toEqualTypeOf<number | Station>();
expectTypeOf(
  recordOf(
    input()
      .through('words')
      .sortBy((row) => row.value)
      .take(1),
  ),
).toEqualTypeOf<Row<string, number>>();
expectTypeOf(recordOf(input<Trip>('trips', 'jsonl').distinct())).toEqualTypeOf<Trip>();
// @ts-expect-error sum takes numbers
towns.combine(([trip]) => trip.station, sum);
trips.join(
  stations,
  (trip) => trip.seconds,
  // @ts-expect-error a number never equals text
  (station) => station.name,
);
