import { type Emit, mapReduce, pipeline, type Row, sum, top } from 'smelt-mapreduce';

/** How often each word is in each file. */
const terms = mapReduce({
  map(line, emit: Emit<[string, string], number>, { file }) {
    for (const word of line.toLowerCase().match(/\p{L}+/gu) ?? []) emit([file, word], 1);
  },
  combine: sum,
});

/** Each word's share of its file: the term frequency. */
const shares = mapReduce({
  map({ key: [file, word], value }: Row<[string, string], number>, emit: Emit<string, [string, number]>) {
    emit(file, [word, value]);
  },
  reduce(_file, values) {
    const counts = [...values];
    const length = counts.reduce((total, [, count]) => total + count, 0);
    return counts.map(([word, count]) => [word, count / length]);
  },
});

const countFiles = mapReduce({ map: (_row, emit) => emit('files', 1), combine: sum });

/** Weighs each share by how few files have the word: the inverse document frequency. */
const weights = mapReduce({
  inlets: ['shares', 'corpus'],
  map({ key: file, value }: Row<string, [string, number][]>, emit: Emit<string, [string, number]>) {
    for (const [word, share] of value) emit(word, [file, share]);
  },
  reduce(_word, values, { all }) {
    const [{ value: files }] = all<Row<string, number>>('corpus');
    const uses = [...values];
    return uses.map(([file, share]) => [file, share * Math.log(files / uses.length)]);
  },
});

const best = mapReduce({
  columns: { key: ['file'], value: 'keywords' },
  map({ key: word, value }: Row<string, [string, number][]>, emit: Emit<string, { word: string; weight: number }>) {
    for (const [file, weight] of value) emit(file, { word, weight });
  },
  combine: top(3, ({ weight }) => weight),
});

export default pipeline({
  description: 'The three words that best tell each file from the others.',
  example: 'smelt run examples/tf-idf.ts examples/data/essays',
  steps: {
    terms: { use: terms },
    shares: { use: shares },
    files: { use: countFiles },
    weights: { use: weights },
    best: { use: best },
  },
  topics: {
    text: { consumers: ['terms.in'] },
    counts: { producers: ['terms.out'], consumers: ['shares.in'] },
    frequencies: { producers: ['shares.out'], consumers: ['files.in', 'weights.shares'] },
    corpus: { producers: ['files.out'], consumers: ['weights.corpus'], grouping: 'all' },
    weighted: { producers: ['weights.out'], consumers: ['best.in'] },
    keywords: { producers: ['best.out'] },
  },
});
