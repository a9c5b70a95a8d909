import { expect, test } from 'vitest';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import { resolveParams } from '../../shared/blueprints/params.ts';
import { adviceFor } from '../../web/api/advice.ts';
import { runBuiltin } from '../support/builtins.ts';

const SUM = { sum: 'v' };
const TWO_TABLES = 'k,v\na,1\nb,2\n\nname,size,age\nc,3,4\n';

// The rules read the engine's messages, so each case is a real failure, and its first button must mend it.
test.each<[string, string | Buffer, object, fields: string[], labels: string[]]>([
  [
    'a slip in a name',
    'city,v\na,1\n',
    { by: 'citty', where: "citty <> 'citty'" },
    ['p.by', 'p.where'],
    ['Use the column “city”'],
  ],
  [
    'an unknown name',
    '"a,b",v\nx,1\n',
    { by: 'town', ...SUM },
    ['p.by'],
    ['Use the column “a,b”', 'Use the column “v”'],
  ],
  ['an unknown field', '{"city":"a"}\n', { by: 'cty' }, ['p.by'], ['Use the column “city”']],
  ['a decimal mark', 'k;v\na;1.234\n', SUM, ['p.decimal'], ['Read numbers as 1,234.5', 'Read numbers as 1.234,5']],
  [
    'a date',
    'd,v\n03/04/2025,1\n',
    { by: 'month(d)' },
    ['p.date-order'],
    ['The day comes first', 'The month comes first', 'The year comes first'],
  ],
  ['a total', 'k,v\na,12.25\nb,30.5\nTotal,42.75\n', SUM, ['p.totals'], ['Leave totals out', 'Count them as rows']],
  [
    'a word among numbers',
    'k,v\na,1\nb,"no, sorry"\n',
    { ...SUM, missing: '-9' },
    ['p.missing'],
    ['Treat “no, sorry” as no value', 'Skip bad records'],
  ],
  ['a broken line', '{"v":1}\n{oops\n', SUM, ['skip-bad'], ['Skip bad records']],
  ['an open quote', 'k,v\n"a,1\nb,2\n', SUM, ['p.quotes'], ['Quotes are ordinary characters']],
  ['a delimiter', 'a,b;c\nd,e;f\n', {}, ['p.delimiter'], ['Split at “,”', 'Split at “;”']],
  ['no header', 'a,1\nb,2\n', {}, ['p.header-row'], ['Line 1 is the header']],
  ['a second table', TWO_TABLES, SUM, ['p.last-row'], ['Read the table above', 'Read the table below']],
  ['an encoding', Buffer.from('k,v\ncafé,1\n', 'latin1'), SUM, ['p.encoding'], ['Read it as windows-1252']],
])('%s marks its field, and a button mends it', async (_, content, given, fields, labels) => {
  const files = { 'a.txt': content };
  const { failure } = await runBuiltin('group', files, given).catch((error) => error);
  const descriptor = builtinDescriptor('group');
  const advice = adviceFor(failure, { descriptor, params: resolveParams(descriptor, given) });
  expect([advice.fields, advice.remedies.map(({ label }) => label)]).toEqual([fields, labels]);
  expect([advice.cause, ...advice.details].join()).not.toContain('--');

  const { 'skip-bad': skips, ...options } = advice.remedies[0].options;
  const params = Object.fromEntries(Object.entries(options).map(([name, value]) => [name.slice(2), value]));
  const { results } = await runBuiltin('group', files, { ...given, ...params }, { skipBad: skips ? 9 : 0 });
  expect(results.result.length).toBeGreaterThan(0);
});
