import { TokenCounter } from '../../operators/tokenise/token-counter.ts';
import type { Context, Scanner } from '../index.ts';
import { bytesWithoutCodes } from './plain-letters.ts';
import { type WordParams, wordRule, wordSeparators } from './word-rule.ts';

/**
 * Counts words at the speed of bytes. It counts raw tokens first, and applies the word rule once to each distinct one.
 * A word may be `found` several times, and its counts then add up.
 */
export function countWords(
  params: WordParams,
  { memoryBytes }: Pick<Context, 'memoryBytes'>,
  found: (word: string, count: number) => void,
): Required<Pick<Scanner, 'scan' | 'flush'>> {
  const rule = wordRule(params);
  let times = 0;
  const foundInToken = (word: string): void => found(word, times);
  const tokens = new TokenCounter(wordSeparators(params), memoryBytes, (token, count) => {
    times = count;
    rule(token, foundInToken);
  });
  return { scan: ({ bytes }) => tokens.add(bytesWithoutCodes(bytes)), flush: () => tokens.flush() };
}

/** A counter's table of very long tokens keeps its size, and emptying it for each of many small files would be slow. */
const MOST_BYTES_FOR_REUSE = 1 << 16;

/** As `countWords`, for each file apart. */
export function countWordsByFile(
  params: WordParams,
  context: Pick<Context, 'memoryBytes'>,
  found: (word: string, count: number, file: string) => void,
): ReturnType<typeof countWords> {
  let file = '';
  let fileBytes = 0;
  const foundInFile = (word: string, count: number): void => found(word, count, file);
  let counter = countWords(params, context, foundInFile);
  return {
    scan(chunk) {
      if (chunk.file !== file) {
        counter.flush();
        if (fileBytes > MOST_BYTES_FOR_REUSE) counter = countWords(params, context, foundInFile);
        file = chunk.file;
        fileBytes = 0;
      }
      fileBytes += chunk.bytes.length;
      return counter.scan(chunk);
    },
    flush: () => counter.flush(),
  };
}
