import fc from 'fast-check';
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

test('a line gives the same cells whether or not it takes the fast path', async () => {
  const oneOf = (usual, ...others) =>
    fc.oneof({ weight: 4, arbitrary: fc.constant(usual) }, fc.constantFrom(...others));
  const line = fc
    .tuple(
      oneOf('192.0.2.1 - -', '::1 - ann', 'example.com 192.0.2.1 - -', '192.0.2.1 - Åse Li'),
      oneOf(' [04/Mar/2024:10:', ' [04/Mar/2024:11:', ' [04/Mar/2025:10:', ' [14/May/2024:10:'),
      fc.constantFrom('00:07', '29:59', '30:00'),
      fc.constantFrom(' +0000] "', ' +0000] "', ' -0100] "', ' +0530] "'),
      oneOf('GET /a', 'POST /', 'GET /a b', 'GET /é', 'GET /a\\"b', 'GET http://x/y', 'GET /[x]'),
      oneOf('', '?', '?q=1?2', '?q=a b'),
      oneOf(' HTTP/1.1"', ' HTTP/2"', '"'),
      oneOf(' 200 5', ' 404 -', ' 500 007', ' 301 123456789012345'),
      oneOf(' "-" "curl"\n', '\n', '\r\n', '\r'),
    )
    .map((parts) => parts.join(''));
  const log = fc.sample(line, { seed: 24, numRuns: 1500 }).join('');
  const params = { by: 'hour,method,path,status', sum: 'bytes' };
  // A column that the fast path cannot fill keeps every line off it.
  const slow = await pairsOf('group', { log }, { ...params, where: "time <> 'never'" });
  expect(slow.length).toBeGreaterThan(100);
  expect(await pairsOf('group', { log }, params)).toEqual(slow);
});

test('a damaged line is taken or refused alike, whether or not the fast path is tried', async () => {
  const line = '::1 - ann [04/Mar/2024:10:29:59 +0000] "GET /a?q HTTP/1.1" 200 5 "-"';
  const damaged = [...line].flatMap((_, at) => [
    line.slice(0, at),
    ...['', ' ', '-', '7', 'x', '"'].map((other) => line.slice(0, at) + other + line.slice(at + 1)),
  ]);
  // Each comes after a whole line, whose hour is then known.
  const log = damaged.map((each) => `${line}\n${each}\n`).join('') + line.slice(0, 12);
  const params = { by: 'hour,method,path,status', sum: 'bytes' };
  const options = { skipBad: damaged.length };
  const slow = await pairsOf('group', { log }, { ...params, where: "time <> 'never'" }, options);
  expect(slow.length).toBeGreaterThan(10);
  expect(await pairsOf('group', { log }, params, options)).toEqual(slow);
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
