import { mapReduce, type Param, pipeline } from 'smelt-mapreduce';
import { describe, expect, test } from 'vitest';
import { describe as describeBlueprint } from '../../shared/blueprints/describe.ts';
import { checkParam, formatParam, parseParam, resolveParams } from '../../shared/blueprints/params.ts';

const declare = (type: Param['type'], more = {}): Param => ({ type, description: 'A test.', ...more });

describe('a value', () => {
  test.each([
    [declare('string'), '007', '007'],
    [declare('string'), '', ''],
    [declare('string'), ['a', 'b'], 'a,b'],
    [declare('string', { matches: '[a-z]{2}|all' }), 'en', 'en'],
    [declare('pattern'), '^a(b|c)+$', '^a(b|c)+$'],
    [declare('enumeration', { values: ['fold', 'keep'] }), 'keep', 'keep'],
    [declare('boolean'), 'TRUE', true],
    [declare('boolean'), 'no', false],
    [declare('boolean'), false, false],
    [declare('integer', { min: -3, max: 3 }), '-3', -3],
    [declare('number'), '1.5e3', 1500],
    [declare('duration', { max: '2h' }), '1h30m', 5_400_000],
    [declare('duration'), 250, 250],
    [declare('size', { min: '1K' }), '64K', 65_536],
  ])('of %j is read from %j', (param, given, expected) => {
    expect(parseParam('x', param, given)).toBe(expected);
    expect(parseParam('x', param, formatParam(param, expected))).toBe(expected);
  });

  test.each([
    [declare('string'), { a: 1 }, 'a single value'],
    [declare('string', { matches: '[a-z]{2}|all' }), 'eng', 'not in the form that this parameter takes'],
    [declare('string', { matches: '(a+)+b' }), 'a'.repeat(60), 'takes too long'],
    [declare('pattern'), '(a', 'regular expression (unterminated group)'],
    [declare('enumeration', { values: ['fold', 'keep'] }), 'kepe', 'one of fold, keep. Did you mean "keep"?'],
    [declare('boolean'), 'constructor', 'true or false'],
    [declare('integer'), '', 'an integer'],
    [declare('integer'), '1.5', 'an integer'],
    [declare('integer'), '0x10', 'an integer'],
    [declare('integer'), '9007199254740993', 'an integer'],
    [declare('integer', { min: 1 }), '0', 'at least 1'],
    [declare('number'), '1,5', 'a number'],
    [declare('duration'), '5', 'a duration such as'],
    [declare('duration', { max: '1m' }), '61s', 'at most 1m'],
    [declare('size'), -1, 'a size such as'],
  ])('of %j is refused for %j', (param, given, message) => {
    expect(() => parseParam('x', param, given)).toThrow(message);
  });
});

test.each([
  [{ type: 'intger', description: 'd' }, 'Did you mean "integer"?'],
  [{ type: 'string' }, 'needs a description'],
  [declare('string', { defualt: 'a' }), 'Did you mean "default"?'],
  [declare('enumeration'), 'a list of values'],
  [declare('string', { min: 1 }), 'cannot have min or max'],
  [declare('string', { matches: '(' }), 'a regular expression'],
  [declare('size', { max: 'big' }), 'the range of x'],
  [declare('integer', { default: 0, min: 1 }), 'the default of x: it must be at least 1'],
  [5, 'must be a map of options'],
])('the declaration %j is refused', (declaration, message) => {
  expect(checkParam('x', declaration)).toMatchObject([{ message: expect.stringContaining(message) }]);
});

describe("a job's parameters", () => {
  const step = mapReduce({
    params: { limit: declare('integer', { default: 1 }), column: declare('string', { required: true }) },
    map() {},
  });
  const { descriptor } = describeBlueprint(
    'job',
    pipeline({
      steps: { a: { use: step, params: { column: 'x', limit: 2 } }, b: { use: step } },
      topics: { in: { consumers: ['a.in', 'b.in'] }, out: { producers: ['a.out', 'b.out'] } },
    }),
  );

  test("come from step.name, then name, then the pipeline, then the step's default", () => {
    expect(resolveParams(descriptor, { 'b.column': 'y' })).toEqual({
      a: { limit: 2, column: 'x' },
      b: { limit: 1, column: 'y' },
    });
    expect(resolveParams(descriptor, { 'a.limit': '7', limit: '5', column: 'z' })).toEqual({
      a: { limit: 7, column: 'z' },
      b: { limit: 5, column: 'z' },
    });
  });

  test('are refused with every problem at once', () => {
    const given = JSON.parse('{"limt": "1", "c.limit": "1", "a.limit": "many", "__proto__": "1"}');
    expect(() => resolveParams(descriptor, given)).toThrowErrorMatchingInlineSnapshot(`
      [Error: job has no parameter "limt". Did you mean "limit"?
      job has no parameter "c.limit". Did you mean "a.limit"?
      job has no parameter "__proto__". Choose from: limit, column, encoding, skip-unreadable, filter, fields, markup.
      "many" will not do for a.limit: it must be an integer.
      The parameter b.column needs a value, as in b.column=VALUE. A test.]
    `);
  });
});
