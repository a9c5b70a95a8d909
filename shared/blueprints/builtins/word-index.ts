import { type Emit, mapReduce } from '../index.ts';
import { wantedWord } from './word-list.ts';
import { wordFormat, wordParams } from './word-rule.ts';
import { countWords } from './word-scanner.ts';

type Posting = [file: string, count: number];

/** A counter's table of very long tokens keeps its size, and emptying it for each of many small files would be slow. */
const MOST_BYTES_FOR_REUSE = 1 << 16;

export default mapReduce({
  description: 'Lists the files that each word is in, and its count in each.',
  example: 'smelt run index books/ -p word=whale',
  params: { word: { type: 'string', description: 'Gives only this word.' }, ...wordParams },
  input: wordFormat,
  scan(emit: Emit<string, Posting>, context) {
    const { params } = context;
    const wanted = params.word === undefined ? undefined : wantedWord(params.word, params);
    let file = '';
    let fileBytes = 0;
    const found = (word: string, count: number): void => {
      if (wanted === undefined || word === wanted) emit(word, [file, count]);
    };
    let counter = countWords(params, context, found);
    return {
      scan(chunk) {
        if (chunk.file !== file) {
          counter.flush();
          if (fileBytes > MOST_BYTES_FOR_REUSE) counter = countWords(params, context, found);
          file = chunk.file;
          fileBytes = 0;
        }
        fileBytes += chunk.bytes.length;
        return counter.scan(chunk);
      },
      flush: () => counter.flush(),
    };
  },
  reduce(_, postings) {
    // With no prototype it is a plain hash table, in which `__proto__` is a name like any other.
    const counts: Record<string, number> = Object.create(null);
    for (const [file, count] of postings) counts[file] = (counts[file] ?? 0) + count;
    return counts;
  },
  columns: { key: ['word'], value: 'files' },
});
