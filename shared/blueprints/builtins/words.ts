import { mapReduce } from '../index.ts';
import { wordFormat, wordParams } from './word-rule.ts';
import { countWords } from './word-scanner.ts';

export default mapReduce({
  description: 'Counts each word, most popular first.',
  example: 'smelt run words book.txt -p stop-words=en',
  params: wordParams,
  input: wordFormat,
  scan: (emit, context) => countWords(context.params, context, emit),
  combine: (earlier: number, later: number) => earlier + later,
  order: 'highest-first',
  columns: { key: ['word'], value: 'count' },
});
