const RIGHT_TO_LEFT = /^[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

const wordsOf = (text: string): string[] => text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];

const isRightToLeft = (word = ''): boolean => RIGHT_TO_LEFT.test(word);

/** Further words may be of another line. */
const NEAR_WORDS = 4;

/**
 * The way that the text around a marked word runs: as most of the near words do, unless that would cut through a run from
 * right to left. A browser goes by the first letter, which would swap the halves of an Arabic line that starts with a
 * Latin word.
 */
export function directionOf(before: string, word: string, after: string): 'ltr' | 'rtl' {
  const [earlier, later] = [wordsOf(before).slice(-NEAR_WORDS), wordsOf(after).slice(0, NEAR_WORDS)];
  const isInRun = isRightToLeft(word) && (isRightToLeft(earlier.at(-1)) || isRightToLeft(later[0]));
  const near = [...earlier, ...wordsOf(word), ...later];
  return isInRun || 2 * near.filter(isRightToLeft).length > near.length ? 'rtl' : 'ltr';
}
