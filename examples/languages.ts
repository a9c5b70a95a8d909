import { type Emit, mapReduce, sum } from 'smelt-mapreduce';
import { deu, eng, fra, spa } from 'stopword';

const COMMON_WORDS = Object.entries({ English: eng, French: fra, German: deu, Spanish: spa }).map(
  ([language, words]) => ({ language, common: new Set(words) }),
);

export default mapReduce({
  description: 'Counts lines by their likely language, with word lists from the npm package stopword.',
  example: 'smelt run examples/languages.ts examples/data/messages.txt',
  columns: { key: ['language'], value: 'lines' },

  map(line, emit: Emit<string, number>) {
    const words = line.toLowerCase().match(/\p{L}+/gu) ?? [];
    let best = { language: 'unknown', hits: 0 };
    for (const { language, common } of COMMON_WORDS) {
      const hits = words.filter((word) => common.has(word)).length;
      if (hits > best.hits) best = { language, hits };
    }
    emit(best.language, 1);
  },
  combine: sum,
  order: 'highest-first',
});
