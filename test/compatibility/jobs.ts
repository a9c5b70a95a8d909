// The jobs in the stored fixtures, and the rows that each must give. The expected rows follow from the inputs and the
// docs. After a change to an input or to blueprints/, write the fixtures again with scripts/write-released-stores.ts.
import { gzipSync } from 'node:zlib';

/** One line of a JSON Lines export. It is compared as text, so that every digit of a long number counts. */
const row = (key: unknown, value: unknown): string => JSON.stringify({ key, value });
const lines = (...all: string[]): string => all.map((line) => `${line}\n`).join('');
const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

export const STATIONS = '{"OSL":"Oslo","ROM":"Rome","BGO":"Bergen"}';

export const RAIN = {
  input: lines('station,mm', 'OSL,0.1', 'ROM,4', 'OSL,0.2', 'TEST,99', 'OSL,0.3'),
  rows: lines(
    row('Oslo', { sum: 0.6, mean: 0.6 / 3, wettest: [0.3, 0.2] }),
    row('Rome', { sum: 4, mean: 4, wettest: [4] }),
  ),
};

const MANY_WORDS = upTo(3000).map((index): [string, number] => [`word${1000 + index}`, 1 + (index % 3)]);
const LONG_LINES = upTo(300).map((index) => `${1000 + index} ${'x'.repeat(2000)}`);

export interface FinishedJob {
  /** The query of `POST /api/jobs`. */
  query: string;
  input: string | Uint8Array<ArrayBuffer>;
  rows: string;
}

export const FINISHED: Record<string, FinishedJob> = {
  'a small ordered result, which is stored in its ledger': {
    query: 'blueprint=words&name=trees.txt',
    input: 'Oak elm oak. Café мир 𐐨𐐩 oak мир',
    rows: lines(row('oak', 3), row('мир', 2), row('café', 1), row('elm', 1), row('𐐨𐐩', 1)),
  },
  'an ordered result in blobs, with many equal counts': {
    query: 'blueprint=words&name=many.txt&chunk-size=8K',
    input: lines(...MANY_WORDS.map(([word, count]) => `${word} `.repeat(count))),
    rows: lines(...MANY_WORDS.toSorted((a, b) => b[1] - a[1]).map(([word, count]) => row(word, count))),
  },
  'a result of several blocks, from a gzip file': {
    query: 'blueprint=sort&name=long.txt.gz',
    input: gzipSync(lines(...LONG_LINES.toReversed())),
    rows: lines(...LONG_LINES.map((line) => row(line, 1))),
  },
  'exact decimals, under keys of two columns': {
    query: 'blueprint=group&name=sales.csv&p.by=city,year&p.sum=amount',
    input: lines(
      'city,year,amount',
      '"Oslo, ""N""",2024,0.1',
      '=Rome,2023,9007199254740992',
      '"Oslo, ""N""",2024,0.2',
      '=Rome,2023,1.5',
      'Bern,2024,',
    ),
    rows: lines(
      '{"key":["=Rome","2023"],"value":{"count":2,"sum(amount)":9007199254740993.5}}',
      row(['Bern', '2024'], { count: 1, 'sum(amount)': null }),
      row(['Oslo, "N"', '2024'], { count: 2, 'sum(amount)': 0.3 }),
    ),
  },
  'lines in input order': {
    query: 'blueprint=grep&name=app.log&p.text=refused',
    input: lines('ok', 'write refused', 'ok', 'read refused'),
    rows: lines(row(['app.log', 2], 'write refused'), row(['app.log', 4], 'read refused')),
  },
  'the result of a published blueprint': { query: 'blueprint=rainfall&name=rain.csv', ...RAIN },
};

/** A job that failed on a bad record. Its input is kept, and gives these rows once the record is skipped. */
export const FAILED: FinishedJob = {
  query: 'blueprint=group&name=bad.csv&p.by=k&p.sum=v',
  input: lines('k,v', 'a,1', 'a,lots', 'a,2'),
  rows: lines(row('a', { count: 2, 'sum(v)': 3 })),
};

export interface OpenStream {
  query: string;
  /** The batches that the release folded into the stream's results. */
  folded: string[];
  /** A batch that the release accepted while it had no workers, and so never read. */
  unread?: string;
  /** The batch that the test adds. */
  appended: string;
  /** The rows for all the batches, by the name of the result. */
  results: Record<string, string>;
}

const request = (time: string, path: string, status: number, bytes: number): string =>
  `::1 - - [04/Mar/2024:${time} +0100] "GET ${path} HTTP/1.1" ${status} ${bytes}`;
const traffic = (by: string, name: string, requests: number, bytes: number): string =>
  row([by, name], { requests, bytes });
const orders = (...all: [string, number][]): string =>
  lines(...all.map(([shop, amount]) => JSON.stringify({ shop, amount })));
/** A row of `group`, with its numbers given as text. */
const figures = (key: string, count: number, sum: string, min: string, max: string, mean: string): string =>
  `{"key":"${key}","value":{"count":${count},"sum(v)":${sum},"min(v)":${min},"max(v)":${max},"mean(v)":${mean}}}`;

const LONG = '1234567890123456789012345678901234567890';

export const STREAMS: Record<string, OpenStream> = {
  words: {
    query: 'blueprint=words&p.min-length=3',
    folded: ['oak elm oak of\n', 'Café elm oak\n'],
    appended: 'elm elm of fir café\n',
    results: { result: lines(row('elm', 4), row('oak', 3), row('café', 2), row('fir', 1)) },
  },
  'words, with many keys': {
    query: 'blueprint=words',
    folded: [lines(...MANY_WORDS.map(([word]) => word)), lines(...MANY_WORDS.slice(0, 1000).map(([word]) => word))],
    appended: lines(...MANY_WORDS.slice(1000).map(([word]) => word)),
    results: { result: lines(...MANY_WORDS.map(([word]) => row(word, 2))) },
  },
  'group, under the CSV header of its first batch': {
    query: 'blueprint=group&p.by=k&p.sum=v&p.min=v&p.max=v&p.mean=v',
    folded: [
      lines('note,v,k', 'x,0.1,small', `x,${LONG}.25,long`, 'x,,blank', 'x,,late', 'x,7,old'),
      lines('x,0.2,small', 'x,-0.000000000000000000000000000001,long', 'x,9007199254740992,whole', 'x,1,whole'),
    ],
    appended: lines('x,-0.06,small', 'x,0.75,long', 'x,2.5,late', 'x,,blank', 'x,3,whole', 'x,-4,new'),
    results: {
      result: lines(
        figures('blank', 2, 'null', 'null', 'null', 'null'),
        figures('late', 2, '2.5', '2.5', '2.5', '2.5'),
        figures('long', 3, `${LONG}.${'9'.repeat(30)}`, '-1e-30', `${LONG}.25`, `${Number(BigInt(LONG) / 3n)}`),
        figures('new', 1, '-4', '-4', '-4', '-4'),
        figures('old', 1, '7', '7', '7', '7'),
        figures('small', 3, '0.24', '-0.06', '0.2', '0.08'),
        figures('whole', 3, '9007199254740996', '1', '9007199254740992', '3002399751580332'),
      ),
    },
  },
  'group, with a title, semicolons, decimal commas and an unread batch': {
    query: 'blueprint=group&p.by=city,year&p.sum=amount',
    folded: [lines('Sales report', 'city;year;amount', 'Oslo;2024;1.200,5', 'Rome;2023;0,25')],
    unread: lines('Oslo;2024;0,25'),
    appended: lines('Oslo;2024;1.000', 'Rome;2024;2,5'),
    results: {
      result: lines(
        row(['Oslo', '2024'], { count: 3, 'sum(amount)': 2200.75 }),
        row(['Rome', '2023'], { count: 1, 'sum(amount)': 0.25 }),
        row(['Rome', '2024'], { count: 1, 'sum(amount)': 2.5 }),
      ),
    },
  },
  'group, over JSON Lines': {
    query: 'blueprint=group&p.by=user.id&p.mean=ms',
    folded: [lines('{"user":{"id":7},"ms":1.5}', '{"ms":2}')],
    appended: lines('{"user":{"id":7},"ms":"2.5"}', '{"ms":4}'),
    results: { result: lines(row(null, { count: 2, 'mean(ms)': 3 }), row('7', { count: 2, 'mean(ms)': 2 })) },
  },
  'access-log': {
    query: 'blueprint=access-log',
    folded: [
      lines(request('06:05:22', '/menu?page=2', 200, 100), request('06:59:59', '/gone', 404, 7)),
      lines(request('07:00:00', '/menu', 200, 20)),
    ],
    appended: lines(request('07:30:00', '/gone', 404, 7), request('08:00:00', '/gone', 500, 1)),
    results: {
      result: lines(
        traffic('total', 'all', 5, 135),
        traffic('status', '200', 2, 120),
        traffic('status', '404', 2, 14),
        traffic('status', '500', 1, 1),
        traffic('hour', '2024-03-04T05:00:00Z', 2, 107),
        traffic('hour', '2024-03-04T06:00:00Z', 2, 27),
        traffic('hour', '2024-03-04T07:00:00Z', 1, 1),
        traffic('path', '/gone', 3, 15),
        traffic('path', '/menu', 2, 120),
      ),
    },
  },
  // Oslo's stored sum needs more than one double: its fractions show again only once the appended batch takes 1e16 off.
  'a published blueprint': {
    query: 'blueprint=rainfall',
    folded: [lines('station,mm', 'OSL,0.25', 'OSL,1e16', 'ROM,4'), lines('OSL,0.5', 'ROM,2', 'TEST,99')],
    appended: lines('OSL,-1e16', 'ROM,3', 'BGO,12.5', 'TEST,99'),
    results: {
      result: lines(
        row('Bergen', { sum: 12.5, mean: 12.5, wettest: [12.5] }),
        row('Oslo', { sum: 0.75, mean: 0.1875, wettest: [1e16, 0.5] }),
        row('Rome', { sum: 9, mean: 3, wettest: [4, 3] }),
      ),
    },
  },
  'a published pipeline': {
    query: 'blueprint=orders',
    folded: [orders(['a', 0.2], ['b', 5], ['a', -1]), orders(['a', 0.1], ['b', 1])],
    appended: orders(['b', 3], ['c', 0], ['a', 0.3], ['a', 0.4]),
    results: {
      groups: lines(row('a', { count: 4, 'sum(amount)': 1 }), row('b', { count: 3, 'sum(amount)': 9 })),
      totals: lines(row('b', 9), row('a', 1)),
      averages: lines(row('a', 0.25), row('b', 3)),
      lists: lines(row('a', [0.1, 0.2, 0.3, 0.4]), row('b', [1, 3, 5])),
      numbers: lines(
        ...[0.2, 0.1, 0.3, 0.4].map((amount, index) => row(['a', index + 1], amount)),
        ...[5, 1, 3].map((amount, index) => row(['b', index + 1], amount)),
      ),
      kept: lines(
        ...[0.2, 5, 0.1, 1, 3, 0.3, 0.4].map((amount) => row(null, { shop: amount < 1 ? 'a' : 'b', amount })),
      ),
    },
  },
};
