import { expect, test } from 'vitest';
import { everyChunkSize, filesOf, pairsOf, refusalOf } from '../../support/builtins.ts';
import { LOGS, REQUEST, ROUTER } from '../../support/logs.ts';
import { expectNoCrash } from './fuzz.ts';
import { records } from './support.ts';

const LOG = { records: 'access-log' } as const;

test.each(LOGS)('the log of %s has the columns of every log', async (_, log, differences) => {
  expect(await records({ log }, LOG)).toEqual([{ ...REQUEST, ...differences }]);
  expect(await pairsOf('group', { log }, { by: 'Client,path', sum: 'bytes' })).toEqual([
    [['192.0.2.1', '/a'], { count: 1, 'sum(bytes)': 500 }],
  ]);
  await expectNoCrash('log', log, LOG);
});

test('group names the columns of a log, and still reads one in JSON by its own fields', async () => {
  expect(await refusalOf('group', { log: ROUTER }, { by: 'url' })).toMatch(/log is an access log.*"url".*client, user/);
  expect(await pairsOf('group', { log: LOGS.at(-1)[1] }, { by: 'remote_addr' })).toEqual([['192.0.2.1', { count: 1 }]]);
});

const w3c = (fields: string, values: string) => `#Fields: date time ${fields}\n2025-05-06 09:15:00 ${values}\n`;

test('a W3C log may add a field, in an upload or a stream', async () => {
  const log = w3c('cs-uri-stem sc-status', '/a 200') + w3c('sc-bytes cs-uri-stem sc-status', '7 /b 404');
  const params = { by: 'path', sum: 'bytes' };
  const expected = [
    ['/a', { count: 1, 'sum(bytes)': 0 }],
    ['/b', { count: 1, 'sum(bytes)': 7 }],
  ];
  for (const chunkSize of everyChunkSize({ log }))
    expect(await pairsOf('group', { log }, params, { chunkSize })).toEqual(expected);
  for (const more of [undefined, true]) {
    const batches = log
      .match(more ? /.{1,20}/gs : /.*\n/g)
      .map((piece) => filesOf({ log: piece }, { continues: true, more }));
    expect(await pairsOf('group', {}, params, { batches })).toEqual(expected);
  }
});

test('a W3C log whose lines could be read in two ways is refused, even if bad records may be skipped', async () => {
  const log = w3c('cs-uri-stem sc-status', '/a 200') + w3c('sc-status cs-uri-stem', '404 /b');
  expect(await refusalOf('access-log', { log }, {}, { skipBad: 9 })).toMatch(
    /log changes its fields.*\n.*sc-status cs-uri-stem/,
  );
});
