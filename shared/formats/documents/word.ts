import { ZipPackage } from '../archives/zip-package.ts';
import type { SourceFile } from '../converter.ts';
import { rolesOf, textHandler } from './elements.ts';
import { DocumentText } from './text.ts';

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
export async function* convert(source: SourceFile): AsyncGenerator<Buffer> {
  const zip = await ZipPackage.open(source);
  const out = new DocumentText(source.options);
  async function* read(): AsyncGenerator<void> {
    for (const part of [/^word\/document\d*\.xml$/, /^word\/footnotes\.xml$/, /^word\/endnotes\.xml$/]) {
      const path = zip.paths.find((each) => part.test(each));
      if (path) yield* zip.parse(path, textHandler(out, roleOf, 'text'));
    }
  }
  yield* out.during(read());
}
