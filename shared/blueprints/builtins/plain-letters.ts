const ESCAPE = '\x1b';

/** A terminal's code for a colour, for clearing the rest of the line, or for its usual letters. It may lie within a word. */
const COLOUR_CODE = new RegExp(String.raw`${ESCAPE}(\[[\d;:]*[mK]|\(B)`, 'g');
/** Any other code moves the cursor or clears the screen, so it stands between words. */
const OTHER_CODE = new RegExp(String.raw`${ESCAPE}\[[\d;:?]*[A-Za-z]`, 'g');

/** The marks that such codes hold. A chunk must not end after one. */
export const CODE_MARKS = `${ESCAPE}[;:?(`;

export const withoutCodes = (text: string): string =>
  text.includes(ESCAPE) ? text.replace(COLOUR_CODE, '').replace(OTHER_CODE, ' ') : text;

/** Text without a terminal's codes, and with its Latin ligatures, such as ﬁ, as their letters. */
export const plainLetters = (text: string): string =>
  withoutCodes(text).replace(/[Ĳĳﬀ-ﬆ]/g, (ligature) => ligature.normalize('NFKC'));

/** The codes hold characters that separate tokens, so they are dropped before a chunk is cut into tokens. */
export const bytesWithoutCodes = (bytes: Buffer): Buffer =>
  bytes.includes(0x1b) ? Buffer.from(withoutCodes(bytes.toString('latin1')), 'latin1') : bytes;
