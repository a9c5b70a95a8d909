/** These end a sentence wherever they stand, since their scripts put no space after them, or use them for nothing else. */
const SURE_MARKS = '。！？｡।॥۔؟։።';
/** These end one if white space follows before the next word, so `3.14` and `a.org` end none. */
const MARKS = '.!?…';
/** A full stop straight after an initial or a common title ends nothing. `I` is no initial. */
const ABBREVIATION = /^(?!I$)(\p{L}\p{M}*|mrs?|ms|messrs|dr|prof|st|capt|rev|vs|cf)$/iu;

export const isAbbreviation = (spelling: string): boolean => ABBREVIATION.test(spelling);

/** Follows what stands between two words, and tells whether a sentence ends there. */
export class SentenceEnds {
  private hasMark = false;
  private afterAbbreviation = false;

  /** Starts on the text after a word. */
  start(afterAbbreviation: boolean): void {
    this.hasMark = false;
    this.afterAbbreviation = afterAbbreviation;
  }

  /** Takes more of that text. */
  endsIn(between: string): boolean {
    let ends = false;
    for (const character of between) {
      if (MARKS.includes(character)) this.hasMark ||= !(this.afterAbbreviation && character === '.');
      else if (SURE_MARKS.includes(character) || (this.hasMark && /\s/.test(character))) ends = true;
      this.afterAbbreviation = false;
    }
    return ends;
  }
}
