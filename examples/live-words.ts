import { type Emit, mapReduce, pipeline, source, sum } from 'smelt-mapreduce';

const SENTENCES = [
  'the furnace is lit before dawn',
  'the ore goes in and the iron comes out',
  'slag floats on the iron',
];

const sentences = source({
  outlets: { out: 'sentence' },
  generate: (tick, emit) => emit(SENTENCES[tick % SENTENCES.length]),
});

const split = mapReduce({
  inlets: { in: 'sentence' },
  outlets: { out: 'word' },
  map(sentence, emit) {
    for (const word of sentence.split(' ')) emit({ word });
  },
});

const count = mapReduce({
  inlets: { in: 'word' },
  columns: { key: ['word'], value: 'count' },
  map: ({ word }: { word: string }, emit: Emit<string, number>) => emit(word, 1),
  combine: sum,
  order: 'highest-first',
});

export default pipeline({
  description: 'Counts the words of sentences that keep coming.',
  example: 'smelt run examples/live-words.ts --follow',
  steps: {
    speak: { use: sentences, params: { every: '200ms' } },
    split: { use: split, parallelism: 4 },
    count: { use: count, parallelism: 2 },
  },
  topics: {
    sentences: { producers: ['speak.out'], consumers: ['split.in'] },
    words: { producers: ['split.out'], consumers: ['count.in'], grouping: { fields: ['word'] } },
    counts: { producers: ['count.out'] },
  },
});
