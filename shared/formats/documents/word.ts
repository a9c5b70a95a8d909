import { rolesOf, textHandler } from './elements.ts';
import { packaged } from './packaged.ts';

const roleOf = rolesOf({
  paragraph: 'p',
  text: 't',
  'line-break': 'br cr',
  space: 'tab ptab',
  hyphen: 'noBreakHyphen',
  // A `Fallback` repeats a text box for older programs. `del` and `moveFrom` are text that a tracked change removed.
  hidden: 'Fallback del moveFrom rt',
});

/** Reads the body of a .docx file, and then its footnotes and endnotes. */
export const convert = packaged(async function* (zip, out) {
  for (const part of [/^word\/document\d*\.xml$/, /^word\/footnotes\.xml$/, /^word\/endnotes\.xml$/]) {
    const path = zip.paths.find((each) => part.test(each));
    if (path) yield* zip.parse(path, textHandler(out, roleOf, 'text'));
  }
});
