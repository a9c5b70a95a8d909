import { type Emit, mapReduce } from '../index.ts';
import { wantedWord } from './word-list.ts';
import { wordFormat, wordParams } from './word-rule.ts';
import { countWordsByFile } from './word-scanner.ts';

type Posting = [file: string, count: number];

export default mapReduce({
  description: 'Lists the files that each word is in, and its count in each.',
  example: 'smelt run index books/ -p word=whale',
  params: { word: { type: 'string', description: 'Gives only this word.' }, ...wordParams },
  input: wordFormat,
  scan(emit: Emit<string, Posting>, context) {
    const { params } = context;
    const wanted = params.word === undefined ? undefined : wantedWord(params.word, params);
    return countWordsByFile(params, context, (word, count, file) => {
      if (wanted === undefined || word === wanted) emit(word, [file, count]);
    });
  },
  reduce(_, postings) {
    // With no prototype it is a plain hash table, in which `__proto__` is a name like any other.
    const counts: Record<string, number> = Object.create(null);
    for (const [file, count] of postings) counts[file] = (counts[file] ?? 0) + count;
    return counts;
  },
  columns: { key: ['word'], value: 'files' },
});
