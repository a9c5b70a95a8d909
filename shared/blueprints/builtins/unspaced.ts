/** Han, kana, Thai, Lao, Khmer and Myanmar, with the signs of repetition and length that Japanese scripts share. */
const SCRIPTS = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}〆〱-〵ーｰﾞﾟ`;

/** A run in scripts that use no spaces. Its one group makes `split` keep the runs, at the odd places. */
export const UNSPACED_RUN = new RegExp(String.raw`([${SCRIPTS}][${SCRIPTS}\p{M}\u200c\u200d]*)`, 'u');

/** The segmenter's time grows with the square of its text, so a long run is cut a window at a time. */
const WINDOW_LENGTH = 512;
/** A cut this near the end of a window might move once more text is seen. */
const UNSURE_LENGTH = 64;

let segmenter: Intl.Segmenter | undefined;

export function cutUnspaced(run: string, found: (segment: string) => void): void {
  // The locale is fixed, or the machine's own could change the counts.
  segmenter ??= new Intl.Segmenter('en', { granularity: 'word' });
  for (let from = 0; from < run.length; ) {
    const sure = from + WINDOW_LENGTH >= run.length ? WINDOW_LENGTH : WINDOW_LENGTH - UNSURE_LENGTH;
    for (const { segment, index } of segmenter.segment(run.slice(from, from + WINDOW_LENGTH))) {
      if (index > 0 && index + segment.length > sure) break;
      found(segment);
      from += segment.length;
    }
  }
}
