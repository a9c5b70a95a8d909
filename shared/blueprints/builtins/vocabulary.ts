import { withEngineOptions } from '../define.ts';
import { type Emit, mapReduce } from '../index.ts';
import { type FileKey, fileKey, forwardRow } from './by-file.ts';
import { wordFormat, wordParams } from './word-rule.ts';
import { countWordsByFile } from './word-scanner.ts';

/** With no word, the count is of bytes. */
type Count = [word: string | null, count: number];

const vocabulary = mapReduce({
  description: 'Gives each file’s size, its words, its distinct words, and those that it uses only once.',
  example: 'smelt run vocabulary books/',
  params: wordParams,
  input: wordFormat,
  scan(emit: Emit<FileKey, Count>, context) {
    let key = fileKey('');
    const keyOf = (file: string): FileKey => {
      if (key[1] !== file) key = fileKey(file);
      return key;
    };
    const counter = countWordsByFile(context.params, context, (word, count, file) => emit(keyOf(file), [word, count]));
    return {
      scan(chunk) {
        emit(keyOf(chunk.file), [null, chunk.bytes.length]);
        return counter.scan(chunk);
      },
      flush: counter.flush,
    };
  },
  sortValues: ([word]) => word,
  reduce([, file], counts) {
    const value = { bytes: 0, words: 0, distinct: 0, once: 0 };
    let latest: string | null = null;
    let uses = 0;
    for (const [word, count] of counts) {
      if (word === null) value.bytes += count;
      else {
        value.words += count;
        if (word !== latest) value.distinct++;
        else if (uses === 1) value.once--;
        uses = (word === latest ? uses : 0) + count;
        if (uses === 1) value.once++;
        latest = word;
      }
    }
    return { key: file, value };
  },
  columns: { key: ['file'], fields: ['bytes', 'words', 'distinct', 'once'] },
});

export default withEngineOptions(vocabulary, { operators: () => ({ forward: forwardRow }) });
