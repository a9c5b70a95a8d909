import { ZipPackage } from '../archives/zip-package.ts';
import type { SourceFile } from '../converter.ts';
import { CannotRead, NO_TEXT } from '../faults.ts';
import { DocumentText } from './text.ts';

const PICTURE = /^(?!docProps|Thumbnails).*\.(png|jpe?g|gif|tiff?|bmp|webp)$/i;

/** Makes the `convert` of a document that is a zip file inside. `read` writes its text, and yields now and then. */
export function packaged(
  read: (zip: ZipPackage, out: DocumentText) => AsyncIterable<void>,
): (source: SourceFile) => AsyncGenerator<Buffer> {
  return async function* (source) {
    const zip = await ZipPackage.open(source);
    const out = new DocumentText(source.options);
    yield* out.during(read(zip, out));
    if (out.isEmpty && zip.paths.some((path) => PICTURE.test(path))) throw new CannotRead(NO_TEXT);
  };
}
