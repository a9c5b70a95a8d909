/** Smelt's rule for a word, as RE2, Java and PCRE all read it. It is applied after `’` has become `'`. */
export const WORD_PATTERN = String.raw`[\pL\pN][\pL\pM\pN]*(?:'[\pL\pN][\pL\pM\pN]*)*`;
