import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { everyChunkSize, filesOf, pairsOf, refusalOf } from '../../support/builtins.ts';

const piece = fc.constantFrom(
  'oak ',
  'Oak',
  'oak',
  'elm ',
  'fir ',
  'éé',
  ' ',
  '. ',
  '.',
  '—',
  '。',
  '\n',
  '\r\n',
  '\r',
);
const texts = fc.string({ unit: piece, minLength: 1, maxLength: 60, size: 'max' });
const corpus = fc.tuple(texts, texts, texts).map(([a, b, c]) => ({ 'a/9': a, 'a/10': b, b: c }));

/** Holds a built-in to a plain statement of it, on random files cut at random sizes. */
function agrees(name, params, expectedOf) {
  const property = fc.asyncProperty(corpus, params, fc.integer({ min: 1, max: 60 }), async (input, given, seed) => {
    const expected = expectedOf(Object.entries(input), given);
    expect(await pairsOf(name, input, given, { chunkSize: seed, seed })).toEqual(expected);
  });
  return fc.assert(property, { seed: 5, numRuns: 25 });
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/\p{L}+/gu) ?? [];
const uses = (words: string[], word: string) => words.filter((each) => each === word).length;
const sequencesOf = (text: string, sentences: boolean) =>
  text
    .replace(/\r\n?/g, '\n')
    .split(sentences ? /\n *\n|。|\.\P{L}*?\s/u : /\n *\n/)
    .map(wordsOf);

/** The words that `part` has more than its share of, with G² worked out from entropies. */
function overused(part: string[], rest: string[]) {
  const entropy = (...cells: number[]) => {
    const total = cells.reduce((sum, cell) => sum + cell);
    return -cells.reduce((sum, cell) => sum + (cell && cell * Math.log(cell / total)), 0);
  };
  return [...new Set(part)]
    .sort()
    .map((word) => [word, uses(part, word), uses(rest, word)] as const)
    .filter(([, a, b]) => a * rest.length > b * part.length)
    .map(([word, a, b]) => {
      const [c, d] = [part.length - a, rest.length - b];
      const score = 2 * (entropy(a + b, c + d) + entropy(a + c, b + d) - entropy(a, b, c, d));
      return [word, a, b, Math.round(100 * score) / 100] as const;
    })
    .sort((a, b) => b[3] - a[3]);
}

describe('concordance', () => {
  const contexts = async (text: string, params: object) =>
    (await pairsOf('concordance', { a: text }, params)).map(([, value]) => Object.values(value).join('|'));

  test('gives every occurrence with its line and its context, wherever the text is cut', () =>
    agrees('concordance', fc.constant({ word: 'OAK', width: 1000 }), (input) =>
      input.flatMap(([file, text]) =>
        [...text.matchAll(/(?<!\p{L})oak(?!\p{L})/giu)].map(({ 0: word, index }) => {
          const [before, after] = [text.slice(0, index), text.slice(index + 3)].map((side) =>
            side.replace(/\s+/g, ' '),
          );
          const line = text.slice(0, index).split(/\r\n?|\n/).length;
          return [[file, line], { before: before.trimStart(), word, after: after.trimEnd() }];
        }),
      ),
    ));

  test('marks the word that was counted', async () => {
    expect(await contexts('人民喜欢这个人。', { word: '人民' })).toEqual(['|人民|喜欢这个人。']);
    expect(await contexts('人民，人。', { word: '人' })).toEqual(['人民，|人|。']);
    expect(await contexts('“İzmir’de—İZMİR”', { word: 'izmir' })).toEqual(['“İzmir’de—|İZMİR|”']);
    expect(await contexts('ISI ısı isi', { word: 'ısı', language: 'tr' })).toEqual(['|ISI| ısı isi', 'ISI |ısı| isi']);
    expect(await contexts('It isn’t so', { word: "isn't" })).toEqual(['It |isn’t| so']);
    expect(await contexts('«cafe\u0301» \x1b[1mo\u00adﬃce', { word: 'café' })).toEqual(['«|café|» office']);
    expect(await contexts('a+(b) A+(b)', { word: 'A+(b)', split: 'whitespace', case: 'keep' })).toEqual([
      'a+(b) |A+(b)|',
    ]);
  });

  test('cuts the context at a word, or else at a character, and sorts by it', async () => {
    const input = { a: `one two    three oak four\r\n\r\nfive six ${'𐐨'.repeat(9)}。oak。${'𐐨'.repeat(9)}` };
    for (const chunkSize of everyChunkSize(input).slice(0, 24)) {
      expect(await pairsOf('concordance', input, { word: 'oak', width: 10 }, { chunkSize })).toEqual([
        [['a', 1], { before: 'two three ', word: 'oak', after: ' four five' }],
        [['a', 3], { before: '𐐨𐐨𐐨𐐨。', word: 'oak', after: '。𐐨𐐨𐐨𐐨' }],
      ]);
    }
    const sorted = (order: string) => contexts('b oak c\nC oak a\na oak b', { word: 'oak', width: 2, order });
    expect(await sorted('before')).toEqual(['a |oak| b', 'b |oak| c', 'C |oak| a']);
    expect(await sorted('after')).toEqual(['C |oak| a', 'a |oak| b', 'b |oak| c']);
  });

  test('reads a line past the record limit, and numbers lines on through a stream’s batches', async () => {
    const limits = { recordBytes: 1000, expandedBytes: 0, archiveEntries: 0 };
    const input = { a: 'oak elm '.repeat(500) };
    expect(await pairsOf('concordance', input, { word: 'oak' }, { chunkSize: 300, limits })).toHaveLength(500);
    const batches = ['elm\n', 'oak\n', 'fir\n'].map((a) => filesOf({ a }, { continues: true }));
    expect(await pairsOf('concordance', {}, { word: 'oak' }, { batches })).toEqual([
      [['a', 2], { before: '', word: 'oak', after: '' }],
    ]);
  });
});

test('trend cuts each file into equal parts', () =>
  agrees(
    'trend',
    fc.record({ word: fc.constant('oak'), parts: fc.nat(8).map((n) => n + 1), file: fc.constantFrom('a/', 'b') }),
    (input, given) =>
      input
        .filter(([file]) => file.startsWith(given.file))
        .flatMap(([file, text]) => {
          const all = wordsOf(text);
          const length = Math.min(given.parts, all.length);
          return Array.from({ length }, (_, part) => {
            const words = all.filter((_, at) => Math.floor((at * length) / all.length) === part);
            const count = uses(words, 'oak');
            return [
              [file, part + 1],
              { count, words: words.length, 'per-million': expect.closeTo((1e6 * count) / words.length, 1) },
            ];
          });
        }),
  ));

test('collocates count each place near the word once', () =>
  agrees(
    'collocates',
    fc.record({
      word: fc.constant('oak'),
      span: fc.integer({ min: 1, max: 3 }),
      sentences: fc.boolean(),
      'min-score': fc.constant(0),
    }),
    (input, { span, sentences }) => {
      const [near, far] = [[], []];
      for (const words of input.flatMap(([, text]) => sequencesOf(text, sentences))) {
        for (const [at, word] of words.entries()) {
          if (word !== 'oak')
            (words.slice(Math.max(0, at - span), at + span + 1).includes('oak') ? near : far).push(word);
        }
      }
      return overused(near, far).map(([word, near, elsewhere, score]) => [
        word,
        { near, elsewhere, 'log-likelihood': score },
      ]);
    },
  ));

describe('keywords', () => {
  test('set each file, or a folder, against the rest', () =>
    agrees('keywords', fc.constantFrom({ 'min-score': 1 }, { 'min-score': 0, file: 'a/' }), (input, given) =>
      (given.file ? [given.file] : input.map(([file]) => file)).flatMap((part) => {
        const side = (inside: boolean) =>
          input.flatMap(([file, text]) => (file.startsWith(part) === inside ? wordsOf(text) : []));
        return overused(side(true), side(false))
          .filter(([, , , score]) => score >= given['min-score'])
          .map(([word, count, elsewhere, score]) => [[part, word], { count, elsewhere, 'log-likelihood': score }]);
      }),
    ));

  test('compare the results of two jobs', async () => {
    const result = (oak: number, elm: number) => `{"key":"oak","value":${oak}}\n{"key":"elm","value":${elm}}\n`;
    expect(await pairsOf('keywords', { a: result(10, 0), b: result(0, 10) }, { counts: true, file: 'a' })).toEqual([
      // Two parts with no word in common score 2N ln 2.
      [['a', 'oak'], { count: 10, elsewhere: 0, 'log-likelihood': 27.73 }],
    ]);
    expect(await refusalOf('keywords', { a: `${result(1, 1)}oak\n` }, { counts: true })).toContain('a:3');
  });
});

test('vocabulary gives each file’s size and words', () =>
  agrees('vocabulary', fc.constant({}), (input) =>
    input.map(([file, text]) => {
      const words = wordsOf(text);
      const once = words.filter((word) => uses(words, word) === 1).length;
      return [file, { bytes: Buffer.byteLength(text), words: words.length, distinct: new Set(words).size, once }];
    }),
  ));

test('phrases can stop at the end of a sentence', async () => {
  const input = { a: 'Mr. J. Oak paid 3.5.\n“Why?” So do I. 喜欢。音乐' };
  const phrases = async (params: object, chunkSize?: number) =>
    (await pairsOf('phrases', input, { sentences: true, ...params }, { chunkSize })).map(([phrase]) => phrase);
  for (const chunkSize of everyChunkSize(input).slice(0, 12)) {
    expect(await phrases({}, chunkSize)).toEqual(['3 5', 'do i', 'j oak', 'mr j', 'oak paid', 'paid 3', 'so do']);
  }
  expect(await phrases({ split: 'whitespace' })).toEqual([
    'do i.',
    'j. oak',
    'mr. j.',
    'oak paid',
    'paid 3.5.',
    'so do',
  ]);
});
