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

/** The parameter `word` as the word rule spells it. */
export function wantedWord(word: string, params: WordParams): string {
  const words = wordLister(everyWord(params))(word);
  if (words.length === 1) return words[0];
  // A script with no spaces may be cut otherwise when a word stands alone than in a sentence.
  if (words.length > 1 && words.join('') === word.normalize()) return words.join('');
  throw new Error(
    `The parameter word must be one word, and "${word}" is ${words.length}. For other text, use grep with a pattern.`,
  );
}
