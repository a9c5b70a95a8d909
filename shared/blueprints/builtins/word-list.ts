import { ParamError } from '../../platform/validation/problems.ts';
import { plainLetters } from './plain-letters.ts';
import { type WordParams, wordRule } from './word-rule.ts';

/** The words of a text, by the word rule. */
export function wordLister(params: WordParams): (text: string) => string[] {
  const rule = wordRule(params);
  return (text) => {
    const words: string[] = [];
    rule(text, (word) => words.push(word));
    return words;
  };
}

/** The parameters without those that leave words out. */
export const everyWord = (params: WordParams): WordParams => ({ ...params, 'stop-words': undefined, 'min-length': 1 });

/** A word as it is counted, and where it stands in a text. */
export interface PlacedWord {
  word: string;
  start: number;
  end: number;
}

/**
 * Finds every word of a token. The places are in `text`, which is the token as the word rule reads it: with plain letters,
 * and in NFC.
 */
export function wordPlacer(params: WordParams): (token: string) => { text: string; words: PlacedWord[] } {
  const wordsOf = wordLister(everyWord(params));
  const spellingsOf = wordLister({ ...everyWord(params), case: 'keep' });
  const isByWords = params.split === 'words';
  return (token) => {
    const text = (isByWords ? plainLetters(token).replaceAll('\u00ad', '') : plainLetters(token)).normalize();
    const searched = isByWords ? text.replaceAll('’', "'") : text;
    const spellings = spellingsOf(token);
    // No word can start between two words, so the next match of a spelling is the word itself.
    let end = 0;
    const words = wordsOf(token).map((word, index) => {
      const start = Math.max(end, searched.indexOf(spellings[index], end));
      end = start + spellings[index].length;
      return { word, start, end };
    });
    return { text, words };
  };
}

/** The parameter `word` as the word rule spells it. */
export function wantedWord(word: string, params: WordParams): string {
  const words = wordLister(everyWord(params))(word);
  if (words.length === 1) return words[0];
  // A script with no spaces may be cut otherwise when a word stands alone than in a sentence.
  if (words.length > 1 && words.join('') === word.normalize()) return words.join('');
  const message = `The parameter word must be one word, and "${word}" is ${words.length}. For other text, use grep with a pattern.`;
  throw new ParamError([{ message }]);
}
