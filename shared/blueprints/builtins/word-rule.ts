import type { InputOptions } from '../../model/input-options.ts';
import type { Params, ValuesOf } from '../index.ts';
import { CODE_MARKS, plainLetters } from './plain-letters.ts';
import { stopWords } from './stop-words.ts';
import { cutUnspaced, UNSPACED_RUN } from './unspaced.ts';

export const wordParams = {
  case: {
    type: 'enumeration',
    values: ['fold', 'keep'],
    default: 'fold',
    description: 'Whether “The” and “the” are one word.',
  },
  language: {
    type: 'string',
    matches: '[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8})*',
    description: 'The language whose rules of casing apply, such as tr for Turkish.',
  },
  'stop-words': {
    type: 'string',
    description: 'Words to leave out: languages such as en, words, or both, with commas between them.',
  },
  'min-length': { type: 'integer', default: 1, min: 0, description: 'Leaves out words with fewer characters.' },
  split: {
    type: 'enumeration',
    values: ['words', 'whitespace', 'simple'],
    default: 'words',
    description: 'Where to cut: around words, at white space, or (simple) at white space and . , *',
  },
} as const satisfies Params;

export type WordParams = ValuesOf<typeof wordParams>;

const PATTERNS: Record<WordParams['split'], RegExp> = {
  words: /[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:['’\u200c\u200d][\p{L}\p{N}][\p{L}\p{M}\p{N}]*)*/gu,
  whitespace: /\P{White_Space}+/gu,
  simple: /[^\p{White_Space}.,*]+/gu,
};

const separatorsOf: Partial<Record<WordParams['split'], string>> = {};

/** The ASCII characters that are in no word: those that the rule finds two letters apart around. */
export function wordSeparators({ split }: WordParams): string {
  separatorsOf[split] ??= Array.from({ length: 128 }, (_, code) => String.fromCharCode(code))
    .filter((character) => `a${character}a`.match(PATTERNS[split])?.length === 2)
    .join('');
  return separatorsOf[split];
}

export function wordFormat(params: WordParams): InputOptions & { records: 'text' } {
  const wide = params.split === 'words' ? '\u00a0\u3000。，、！？\u200b' : '\u00a0\u3000';
  const narrow = [...wordSeparators(params)].filter((separator) => !CODE_MARKS.includes(separator));
  return { records: 'text', breakAfter: narrow.join('') + wide };
}

/** Only these change how letters are lower-cased. */
const CASING_LANGUAGE = /^(tr|az|lt)(?=-|$)/i;
/** Common letters that are in NFC whatever their case and neighbours, in scripts that use spaces. İ is not one. */
const SIMPLE_LETTER = /[0-9A-Za-zÀ-ÖØ-öø-įıĴ-žΆΈ-ΊΌΎ-ΡΣ-ώЀ-ҁҊ-ԯ\u05d0-\u05ea\u0621-\u064a가-힣]/;

const SMALL = 1;
const CAPITAL = 2;
const OTHER = 4;
/** The kind of each UTF-16 code unit that has been met. */
const kinds = new Uint8Array(0x10000);

function learnKind(code: number): number {
  const character = String.fromCharCode(code);
  kinds[code] = !SIMPLE_LETTER.test(character) ? OTHER : character === character.toLowerCase() ? SMALL : CAPITAL;
  return kinds[code];
}

/** The kinds of character in a text, as bits. A loop finds them in a fraction of the time of a pattern. */
function kindsIn(text: string): number {
  let found = 0;
  for (let at = 0; at < text.length && found < OTHER; at++) {
    const code = text.charCodeAt(at);
    found |= kinds[code] || learnKind(code);
  }
  return found;
}

/** The one statement of what a word is. The returned function calls `found` with each word of a text, in order. */
export function wordRule(params: WordParams): (text: string, found: (word: string) => void) => void {
  const { split, 'min-length': minLength } = params;
  const pattern = PATTERNS[split];
  const [language] = CASING_LANGUAGE.exec(params.language ?? '') ?? [];
  const lower = (word: string): string => (language ? word.toLocaleLowerCase(language) : word.toLowerCase());
  const fold = (word: string): string => lower(word.replace(/İ|I\u0307/g, 'i')).normalize();
  const straighten = (word: string): string => (split === 'words' ? word.replaceAll('’', "'") : word);
  const stop = new Set(stopWords(params['stop-words'] ?? '').map((word) => fold(straighten(plainLetters(word)))));
  const keepsCase = params.case === 'keep';

  const offer = (word: string, found: (word: string) => void): void => {
    if (stop.size > 0 && stop.has(keepsCase ? fold(word) : word)) return;
    if (word.length >= minLength * 2 || minLength === 1 || [...word].length >= minLength) found(word);
  };
  const offerMatches = (text: string, found: (word: string) => void): void => {
    for (const word of text.match(pattern) ?? [])
      offer(keepsCase ? straighten(word).normalize() : fold(straighten(word)), found);
  };

  return (text, found) => {
    const held = kindsIn(text);
    // Most tokens are one word that needs nothing, or nothing but lower-casing.
    if (held > 0 && held < OTHER) return offer(held === SMALL || keepsCase ? text : lower(text), found);
    const plain = plainLetters(text);
    if (split !== 'words') return offerMatches(plain, found);
    const joined = plain.replaceAll('\u00ad', '');
    if (!UNSPACED_RUN.test(joined)) return offerMatches(joined, found);
    for (const word of joined.match(pattern) ?? []) {
      word.split(UNSPACED_RUN).forEach((part, index) => {
        if (index % 2 === 0) offerMatches(part, found);
        else cutUnspaced(part.normalize(), (segment) => offerMatches(segment, found));
      });
    }
  };
}
