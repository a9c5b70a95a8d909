import { type Emit, mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  description: 'Finds the words that are spelt with the same letters, the largest sets first.',
  example: 'smelt run examples/anagrams.ts examples/data/words.txt',
  columns: { key: ['letters'], value: 'words' },

  map(line, emit: Emit<string, string>) {
    for (const word of line.toLowerCase().match(/\p{L}+/gu) ?? []) emit([...word].sort().join(''), word);
  },
  reduce(_letters, words) {
    const distinct = [...new Set(words)];
    return distinct.length > 1 ? distinct.sort() : undefined;
  },
  order: (_letters, words) => -words.length,
});
