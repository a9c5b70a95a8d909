import { withEngineOptions } from '../define.ts';
import { type Emit, mapReduce, type Params } from '../index.ts';
import { type FileKey, fileKey, fileParam, isChosen, wordOperators, wordParam } from './by-file.ts';
import { bytesWithoutCodes } from './plain-letters.ts';
import { TokenWalker } from './token-walker.ts';
import { wantedWord, wordLister } from './word-list.ts';
import { wordFormat, wordParams } from './word-rule.ts';

const params = {
  word: wordParam,
  parts: {
    type: 'integer',
    default: 10,
    min: 1,
    max: 1000,
    description: 'How many equal parts to cut each file into.',
  },
  file: fileParam,
  ...wordParams,
} as const satisfies Params;

/** Some words in a row, and the places of the wanted word among them. */
type Passage = [words: number, places: number[]];

const MOST_PLACES = 4096;

export const perMillion = (count: number, words: number): number => Math.round((count / words) * 1e8) / 100;

const trend = mapReduce({
  description: 'Gives a word’s relative frequency in each part of each file.',
  example: 'smelt run trend book.txt -p word=whale -p parts=20',
  params,
  input: wordFormat,
  scan(emit: Emit<FileKey, Passage | number>, { params, memoryBytes }) {
    const wanted = wantedWord(params.word, params);
    const wordsOf = wordLister(params);
    const walker = new TokenWalker(params, memoryBytes, (token) => wordsOf(token).map((word) => word === wanted));
    return {
      scan({ file, bytes: written }) {
        if (!isChosen(params.file, file)) return 0;
        const key = fileKey(file);
        const bytes = bytesWithoutCodes(written);
        let [total, words] = [0, 0];
        let places: number[] = [];
        const endPassage = (): void => {
          emit(key, [words, places]);
          [total, words, places] = [total + words, 0, []];
        };
        walker.walk(bytes, bytes.length, (matches) => {
          for (const isWanted of matches) {
            if (isWanted) places.push(words);
            words++;
            if (places.length === MOST_PLACES) endPassage();
          }
        });
        endPassage();
        emit(key, total);
        return total;
      },
    };
  },
  // A file's length must be known before a place can be put in a part, so the chunks' totals come first.
  sortValues: (value) => (typeof value === 'number' ? 0 : 1),
  *reduce([, file], values, { params }) {
    let [total, passed] = [0, 0];
    const counts = new Array<number>(params.parts).fill(0);
    const partCount = (): number => Math.min(params.parts, total);
    for (const value of values) {
      if (typeof value === 'number') total += value;
      else {
        for (const place of value[1]) counts[Math.floor(((passed + place) * partCount()) / total)]++;
        passed += value[0];
      }
    }
    const startOf = (part: number): number => Math.ceil((part * total) / partCount());
    for (const [part, count] of counts.slice(0, partCount()).entries()) {
      const words = startOf(part + 1) - startOf(part);
      yield { key: [file, part + 1], value: { count, words, 'per-million': perMillion(count, words) } };
    }
  },
  columns: { key: ['file', 'part'], fields: ['count', 'words', 'per-million'] },
});

export default withEngineOptions(trend, { operators: wordOperators });
