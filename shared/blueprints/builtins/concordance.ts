// A task sees one chunk, so it knows neither the line numbers nor the text on the other side of a cut. It emits each chunk's
// two ends along with its occurrences, and `reduce` joins them up in input order. Lines may then be of any length.
import { CR, countLineEnds, LF } from '../../formats/text/lines.ts';
import type { Key } from '../../model/data.ts';
import { withEngineOptions } from '../define.ts';
import { type Chunk, type Emit, mapReduce, type Params } from '../index.ts';
import { type FileKey, fileKey, fileParam, isChosen, wordOperators, wordParam } from './by-file.ts';
import { bytesWithoutCodes, plainLetters } from './plain-letters.ts';
import { TokenWalker } from './token-walker.ts';
import { type PlacedWord, wantedWord, wordPlacer } from './word-list.ts';
import { wordFormat, wordParams } from './word-rule.ts';

const params = {
  word: wordParam,
  width: { type: 'integer', default: 60, min: 0, max: 1000, description: 'The most characters to give on each side.' },
  order: {
    type: 'enumeration',
    values: ['before', 'after'],
    description: 'Sorts by the words before or after it, nearest first. Without it, rows go by file and line.',
  },
  file: fileParam,
  ...wordParams,
} as const satisfies Params;

type Context = Record<'before' | 'word' | 'after', string>;

/** `line` counts the line ends before it in its chunk. */
type Occurrence = [line: number, before: string, word: string, after: string];
type Piece = { head: string; startsFile: boolean } | Occurrence | { tail: string; lineEnds: number };

/** Context is gathered this much wider than it is given, since its far end may hold part of a character. */
const MARGIN = 8;
/** A word that the width cuts is dropped, unless it is longer than this. */
const CUT_WORD = { before: /^\S{0,20} /, after: / \S{0,20}$/ };
const SORTED_WORDS = 3;

/** Text on one line. Pieces may be tidied before they are joined and again after, with the same result. */
const tidy = (text: string): string =>
  plainLetters(text)
    .replaceAll('\u00ad', '')
    .normalize()
    .replace(/[\s\p{Cc}]+/gu, ' ');

/** Takes ever more of a text until it is `reach` long when tidied, or `whole` says that there is no more. */
function gather(reach: number, whole: number, take: (length: number) => string): string {
  for (let length = 2 * reach; ; length *= 3) {
    const text = tidy(take(length));
    if (text.length >= reach || length >= whole) return text;
  }
}

/** The end of the bytes up to `end`, followed by `text`. */
const leadingUpTo = (reach: number, bytes: Buffer, end: number, text = ''): string =>
  gather(reach, Math.max(end, text.length), (length) =>
    text.length > length ? text.slice(-length) : bytes.toString('utf8', Math.max(0, end - length), end) + text,
  )
    .slice(-reach)
    .toWellFormed();

/** The start of `text`, followed by the bytes from `start`. */
const goingOnFrom = (reach: number, bytes: Buffer, start: number, text = ''): string =>
  gather(reach, Math.max(bytes.length - start, text.length), (length) =>
    text.length > length ? text.slice(0, length) : text + bytes.toString('utf8', start, start + length),
  )
    .slice(0, reach)
    .toWellFormed();

function scanChunk(
  chunk: Chunk,
  walker: TokenWalker<{ text: string; words: PlacedWord[] } | undefined>,
  reach: number,
  emit: (piece: Piece) => void,
): number {
  const bytes = bytesWithoutCodes(chunk.bytes);
  const previous = chunk.before?.(1);
  emit({ head: goingOnFrom(reach, bytes, 0), startsFile: previous?.length === 0 });
  let counted = previous?.[0] === CR && bytes[0] === LF ? 1 : 0;
  let [lineEnds, tokens] = [0, 0];
  walker.walk(bytes, bytes.length, (token, _, tokenStart, tokenEnd) => {
    tokens++;
    if (!token) return;
    lineEnds += countLineEnds(bytes.subarray(counted, tokenStart));
    counted = tokenStart;
    const { text, words } = token;
    for (const { start, end } of words) {
      const before = leadingUpTo(reach, bytes, tokenStart, text.slice(0, start));
      emit([lineEnds, before, text.slice(start, end), goingOnFrom(reach, bytes, tokenEnd, text.slice(end))]);
    }
  });
  emit({ tail: leadingUpTo(reach, bytes, bytes.length), lineEnds: lineEnds + countLineEnds(bytes.subarray(counted)) });
  return tokens;
}

/** A file's occurrences, each with its line, and with `reach` characters on each side where the file has them. */
function* joined(pieces: Iterable<Piece>, reach: number): Generator<[line: number, context: Context]> {
  const unfinished: [number, Context][] = [];
  let [tail, line] = ['', 1];
  for (const piece of pieces) {
    if (Array.isArray(piece)) {
      const [lineEnds, before, word, after] = piece;
      unfinished.push([line + lineEnds, { before: before.length < reach ? tidy(tail + before) : before, word, after }]);
    } else if ('tail' in piece) {
      tail = tidy(tail + piece.tail).slice(-reach);
      line += piece.lineEnds;
    } else if (piece.startsFile) {
      // Each batch of a stream starts so too. Its lines are numbered on from the batch before.
      yield* unfinished.splice(0);
      tail = '';
    } else for (const [, context] of unfinished) context.after = tidy(context.after + piece.head);
    while (unfinished[0]?.[1].after.length >= reach) yield* unfinished.splice(0, 1);
  }
  yield* unfinished;
}

function cutTo(width: number, context: Context): Context {
  let [before, after] = [context.before.trimStart(), context.after.trimEnd()];
  // One character too many is taken, to show whether the cut falls between two words.
  if (before.length > width) before = before.slice(-width - 1).replace(CUT_WORD.before, '');
  if (after.length > width) after = after.slice(0, width + 1).replace(CUT_WORD.after, '');
  return {
    before: before.slice(Math.max(0, before.length - width)).replace(/^\p{Cs}/u, ''),
    word: context.word,
    after: after.slice(0, width).replace(/\p{Cs}$/u, ''),
  };
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{M}\p{N}'’]+/gu) ?? [];

const ORDERS: Record<string, (key: Key, value: unknown) => Key> = {
  before: (_, value) =>
    wordsOf((value as Context).before)
      .slice(-SORTED_WORDS)
      .reverse(),
  after: (_, value) => wordsOf((value as Context).after).slice(0, SORTED_WORDS),
};

const concordance = mapReduce({
  description: 'Gives every occurrence of a word, with its file and line and the text on each side of it.',
  example: 'smelt run concordance book.txt -p word=whale',
  params,
  input: (values) => ({ ...wordFormat(values), numbersPlaces: true }),
  scan(emit: Emit<FileKey, Piece>, { params, memoryBytes }) {
    const wanted = wantedWord(params.word, params);
    const place = wordPlacer(params);
    const walker = new TokenWalker(params, memoryBytes / 2, (token) => {
      const { text, words } = place(token);
      const matches = words.filter(({ word }) => word === wanted);
      return matches.length > 0 ? { text, words: matches } : undefined;
    });
    return {
      scan(chunk) {
        const key = fileKey(chunk.file);
        if (!isChosen(params.file, chunk.file)) return 0;
        return scanChunk(chunk, walker, params.width + MARGIN, (piece) => emit(key, piece));
      },
    };
  },
  *reduce([, file], pieces, { params: { width } }) {
    for (const [line, context] of joined(pieces, width + MARGIN))
      yield { key: [file, line], value: cutTo(width, context) };
  },
  columns: { key: ['file', 'line'], fields: ['before', 'word', 'after'] },
});

export default withEngineOptions(concordance, {
  orderParam: 'order',
  operators: (values) => ({ ...wordOperators(values), order: ORDERS[String(values.order)] }),
});
