import { mapReduce, source } from 'smelt-mapreduce';
import { expect, test } from 'vitest';
import { describe } from '../../shared/blueprints/describe.ts';

const map = () => {};
const add = (a: number, b: number) => a + b;

test.each([
  [{ map, reducer: add }, 'no option "reducer". Did you mean "reduce"?'],
  [{ reduce: add }, 'needs map(record, emit)'],
  [{ map, scan: map }, 'map or scan, not both'],
  [{ map, combine: 'sum' }, 'needs combine to be a function'],
  [{ map, combine: add, sortValues: add }, 'sortValues cannot go with combine'],
  [{ map, sortValues: add }, 'Add reduce'],
  [{ map, order: 'highest-first' }, 'Add combine or reduce'],
  [{ *map() {} }, 'map cannot yield'],
  [{ map, combine: async () => 1 }, 'combine cannot be async'],
  [{ map, outlets: [] }, 'one or more names'],
  [{ map, columns: ['word'] }, 'headings like'],
  [{ map, input: 'cvs' }, 'Did you mean "csv"?'],
  [{ map, input: 'text' }, 'has no records for map'],
  [{ map, timeout: 'soon' }, 'a duration such as'],
  [{ map, params: { n: 5 } }, 'The parameter "n" must be a map of options'],
  [map, 'must be a map of options'],
])('a mistake in a step is named: %#', (definition, message) => {
  expect(() => describe('test', mapReduce(definition as never))).toThrow(message);
});

test('a source cannot reduce', () => {
  expect(() => source({ generate: map, reduce: add } as never)).toThrow('source() has no option "reduce"');
});

test('a step alone gets a topic for each port', () => {
  const topicsOf = (ports: object) => Object.keys(describe('test', mapReduce({ map, ...ports })).descriptor.topics);
  expect(topicsOf({})).toEqual(['input', 'result']);
  expect(topicsOf({ inlets: ['a', 'b'], outlets: ['a', 'c'] })).toEqual(['a', 'b', 'a-result', 'c']);
  expect(topicsOf({ outlets: ['input', 'other'] })).toEqual(['input', 'input-result', 'other']);
  expect(topicsOf({ inlets: ['result', 'other'] })).toEqual(['result', 'other', 'result-result']);
});

test('standard parameters follow the format, and a step may declare its own in their place', () => {
  const paramsOf = (step) => describe('test', step).descriptor.steps.test.params;
  expect(Object.keys(paramsOf(mapReduce({ map })))).toEqual([
    'encoding',
    'skip-unreadable',
    'filter',
    'fields',
    'markup',
  ]);
  expect(paramsOf(mapReduce({ map, input: () => 'csv' }))).toHaveProperty('delimiter');
  const every = { type: 'duration', description: 'Pace.', default: 50 } as const;
  expect(paramsOf(source({ generate: map, params: { every } }))).toMatchObject({
    every: { default: '50ms' },
    ticks: { default: 0 },
  });
});
