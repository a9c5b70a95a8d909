import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { requiredText } from '../../../shared/blueprints/builtins/required-text.ts';
import { filesOf, pairsOf, refusalOf, runBuiltin } from '../../support/builtins.ts';

const piece = fc.constantFrom(
  'oak',
  'Elm',
  'é',
  'fir',
  '-2',
  '10',
  ' ',
  ' ',
  ' ',
  '\u00a0',
  '. ',
  '—',
  '\t',
  '\n',
  '\n',
  '\r\n',
  '\r',
);
const files = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.string({ unit: piece, maxLength: 40, size: 'max' }));

/** Holds a built-in to a plain statement of it, on random files cut at random sizes. */
function agrees(name, params, expectedOf) {
  const property = fc.asyncProperty(files, params, fc.integer({ min: 1, max: 60 }), async (input, given, seed) => {
    expect(await pairsOf(name, input, given, { chunkSize: seed, seed })).toEqual(
      expectedOf(Object.entries(input), given),
    );
  });
  return fc.assert(property, { seed: 5, numRuns: 60 });
}

const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const linesOf = (text) => (text ? text.replace(/(\r\n|\r|\n)$/, '').split(/\r\n|\r|\n/) : []);
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
const counted = (items) =>
  [...new Set(items)].sort().map((item) => [item, items.filter((each) => each === item).length]);

describe('phrases', () => {
  test('cross a line break, but not a blank line, a file or a stop word', () =>
    agrees(
      'phrases',
      fc.record({ n: fc.integer({ min: 1, max: 4 }), 'stop-words': fc.constantFrom('fir,ash', 'yew,ash') }),
      (input, params) => {
        const paragraphs = input
          .flatMap(([, text]) =>
            linesOf(text)
              .join('\n')
              .split(/\n[ \t]*\n/),
          )
          .map(wordsOf);
        const phrases = paragraphs
          .flatMap((words) => words.map((_, at) => words.slice(at, at + params.n)))
          .filter(
            (words) =>
              words.length === params.n && !words.some((word) => params['stop-words'].split(',').includes(word)),
          );
        return counted(phrases.map((words) => words.join(' '))).sort((a, b) => b[1] - a[1]);
      },
    ));

  test('reach back as far as they must, in a paragraph past the record limit', async () => {
    const text = `${'é'.repeat(200)}${' -'.repeat(900)} oak ${'我们喜欢。'.repeat(100)}`;
    const limits = { recordBytes: 1000, expandedBytes: 0, archiveEntries: 0 };
    for (const chunkSize of [undefined, 100]) {
      expect(await pairsOf('phrases', { a: text }, {}, { chunkSize, limits })).toEqual([
        ['我们 喜欢', 100],
        ['喜欢 我们', 99],
        ['oak 我们', 1],
        [`${'é'.repeat(200)} oak`, 1],
      ]);
    }
  });
});

describe('grep', () => {
  test('passes over no line that matches, whatever text its pattern seems to need', () => {
    const parts = [
      'ab',
      'b',
      'K',
      '😀',
      '|',
      '(',
      ')',
      '(?!',
      '(?<=',
      '[a|(]',
      '[^]',
      '?',
      '*',
      '{0}',
      '{',
      '.',
      '^',
      '$',
    ];
    const escapes = ['\\(', '\\|', '\\\\', '\\-', '\\b', '\\x61', '\\x', '\\u{2}', '\\p{L}', '\\1', '\\c'];
    const joined = (pieces, maxLength) =>
      fc.array(fc.constantFrom(...pieces), { maxLength }).map((all) => all.join(''));
    const lines = fc.array(joined([...'aabbkK\u212a😀(|\\-{xu'], 6), { minLength: 30, maxLength: 30 });
    let searched = 0;
    const property = fc.property(joined([...parts, 'ab', 'ba', ...escapes], 6), lines, (source, texts) => {
      for (const flags of ['', 'u', 'iu']) {
        let pattern: RegExp;
        try {
          pattern = new RegExp(source, flags);
        } catch {
          continue;
        }
        const sought = requiredText(pattern);
        if (sought) searched++;
        if (sought) expect(texts.filter((text) => pattern.test(text) && text.search(sought) < 0)).toEqual([]);
      }
    });
    fc.assert(property, { seed: 24, numRuns: 3000 });
    expect(searched).toBeGreaterThan(500);
  });

  test('counts the lines that it passes over', async () => {
    const input = { a: 'elm\r\n\roak oak\nelm\nfir oak\relm' };
    expect(await pairsOf('grep', input, { pattern: 'oa+k|fir' })).toEqual([
      [['a', 3], 'oak oak'],
      [['a', 5], 'fir oak'],
    ]);
    expect((await runBuiltin('grep', input, { text: 'oak' })).progress.steps.grep.recordsIn).toBe(6);
  });

  const tests = [
    [{ pattern: '^oak|\\p{Lu}' }, (line) => /^oak|E/.test(line)],
    [{ pattern: '\\-2$', invert: true }, (line) => !line.endsWith('-2')],
    [{ text: 'ELM.', 'ignore-case': true }, (line) => line.includes('Elm.')],
    [{ word: 'ELM' }, (line) => wordsOf(line).includes('elm')],
    [{ word: 'é', text: 'oak' }, (line) => wordsOf(line).includes('é') && line.includes('oak')],
  ];

  test('gives the matching lines with their places, in input order', () =>
    agrees('grep', fc.constantFrom(...tests.map(([params]) => params)), (input, params) => {
      const [, matches] = tests.find(([each]) => each === params);
      return input.flatMap(([file, text]) =>
        linesOf(text).flatMap((line, at) => (matches(line) ? [[[file, at + 1], line]] : [])),
      );
    }));

  test('word goes by the word rule', async () => {
    const input = { a: 'She’ll go\nshell\nshe said\n我们喜欢音乐' };
    expect(await pairsOf('grep', input, { word: "she'll" })).toEqual([[['a', 1], 'She’ll go']]);
    expect(await pairsOf('grep', input, { word: '喜欢' })).toEqual([[['a', 4], '我们喜欢音乐']]);
  });

  test('refuses a word that is not one', async () => {
    expect(await refusalOf('grep', { a: 'oak' }, { word: 'two words' })).toContain('must be one word');
  });
});

describe('index', () => {
  test("gives each word's files and counts", () =>
    agrees('index', fc.constantFrom({}, { word: 'Oak' }), (input, { word: wanted }) => {
      const countIn = (text, word) => wordsOf(text).filter((each) => each === word).length;
      return counted(input.flatMap(([, text]) => wordsOf(text)))
        .filter(([word]) => !wanted || word === 'oak')
        .map(([word]) => [
          word,
          Object.fromEntries(input.map(([file, text]) => [file, countIn(text, word)]).filter(([, count]) => count)),
        ]);
    }));

  test('takes a word that is in thousands of files, whatever their names', async () => {
    const names = ['__proto__', ...Array.from({ length: 5000 }, (_, at) => `f${at}`)];
    const [[, counts]] = await pairsOf('index', Object.fromEntries(names.map((name) => [name, 'oak oak'])));
    expect(Object.entries(counts)).toEqual(names.map((name) => [name, 2]));
  });
});

describe('sort', () => {
  test('orders lines, by text or by number, with or without repeats', () =>
    agrees('sort', fc.record({ distinct: fc.boolean(), numeric: fc.boolean() }), (input, { distinct, numeric }) => {
      const numberOf = (line) => (Number.isNaN(Number.parseFloat(line)) ? null : Number.parseFloat(line));
      const rows = counted(input.flatMap(([, text]) => linesOf(text)));
      if (numeric) rows.sort(([a], [b]) => compare(numberOf(a) ?? -1e99, numberOf(b) ?? -1e99));
      return rows
        .flatMap(([line, count]) => (distinct ? [[line, count]] : Array(count).fill([line, 1])))
        .map(([line, count]) => [numeric ? [numberOf(line), line] : line, count]);
    }));

  test('goes by code point, not by UTF-16 unit', async () => {
    expect((await pairsOf('sort', { a: '𐐨\nｚ\nz\nZ' })).map(([line]) => line)).toEqual(['Z', 'z', 'ｚ', '𐐨']);
  });
});

describe('access-log', () => {
  const log = [
    '192.0.2.1 - - [04/Mar/2024:06:59:59 +0000] "GET /a?q=1 HTTP/1.1" 200 100',
    '2001:db8::1 - jo bloggs [04/Mar/2024:12:00:00 +0530] "POST /a HTTP/2.0" 200 20 "-" "Agent \\"7\\" [x]"',
    '',
    'example.org:443 ::1 - - [03/Mar/2024:23:30:00 -0800] "GET /say\\"hi\\x22 HTTP/1.1" 404 - "-" "-" 0.004',
    '192.0.2.9 - - [04/Mar/2024:07:00:00 +0000] "\\x16\\x03\\x01" 400 3 "-" "-"',
  ];
  const traffic = (by, name, requests, bytes) => [[by, name], { requests, bytes }];
  const expected = [
    traffic('total', 'all', 4, 123),
    traffic('status', '200', 2, 120),
    traffic('status', '400', 1, 3),
    traffic('status', '404', 1, 0),
    traffic('hour', '2024-03-04T06:00:00Z', 2, 120),
    traffic('hour', '2024-03-04T07:00:00Z', 2, 3),
    traffic('path', '/a', 2, 120),
    traffic('path', '-', 1, 3),
    traffic('path', '/say"hi"', 1, 0),
  ];

  test('sums up common and combined lines, as an upload or a stream', async () => {
    expect(await pairsOf('access-log', { log: log.join('\r\n') })).toEqual(expected);
    const batches = log.map((line) => filesOf({ log: `${line}\n` }, { continues: true }));
    expect(await pairsOf('access-log', {}, {}, { batches })).toEqual(expected);
  });

  test('sums up the errors too, if asked', async () => {
    expect(await pairsOf('access-log', { log: [...log, log[3]].join('\n') }, { errors: true })).toEqual([
      ...(await pairsOf('access-log', { log: [...log, log[3]].join('\n') })),
      traffic('error-hour', '2024-03-04T07:00:00Z', 3, 3),
      traffic('error-path', '404 /say"hi"', 2, 0),
      traffic('error-path', '400 -', 1, 3),
    ]);
  });

  test('gives the totals of the entries that a log was written from', () => {
    const entry = fc.tuple(
      fc.constantFrom('/', '/a b', '/é'),
      fc.constantFrom(200, 301),
      fc.nat(9999),
      fc.nat(200_000),
    );
    const property = fc.asyncProperty(fc.array(entry), fc.integer({ min: 1, max: 400 }), async (entries, seed) => {
      const totals = {};
      const lines = entries.map(([path, status, bytes, minutes]) => {
        const time = new Date(minutes * 60_000);
        const [, day, month, year, clock] = new Date(+time + 90 * 60_000).toUTCString().split(' ');
        for (const key of [
          'total,all',
          `status,${status}`,
          `path,${path}`,
          `hour,${time.toISOString().slice(0, 13)}:00:00Z`,
        ]) {
          totals[key] = { requests: (totals[key]?.requests ?? 0) + 1, bytes: (totals[key]?.bytes ?? 0) + bytes };
        }
        return `::1 - - [${day}/${month}/${year}:${clock} +0130] "GET ${path} HTTP/1.1" ${status} ${bytes}`;
      });
      expect(
        Object.fromEntries(await pairsOf('access-log', { log: lines.join('\n') }, {}, { chunkSize: seed, seed })),
      ).toEqual(totals);
    });
    return fc.assert(property, { seed: 5, numRuns: 40 });
  });

  test.each(['not a log line', log[0].replace('Mar', 'Mär'), log[0].replace('04/', '32/'), log[0].slice(0, -9)])(
    'refuses or skips %j',
    async (bad) => {
      const input = { log: [...log, bad].join('\n') };
      expect(await refusalOf('access-log', input)).toContain('log:6');
      expect(await pairsOf('access-log', input, {}, { skipBad: 1 })).toEqual(expected);
    },
  );
});
