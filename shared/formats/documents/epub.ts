import { posix } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { CannotRead, unreadable } from '../faults.ts';
import { htmlHandler } from './html.ts';
import { packaged } from './packaged.ts';

const ENCRYPTION = 'META-INF/encryption.xml';
const PROTECTED = unreadable('an EPUB book that is protected by DRM', 'Get a copy that is not protected');

/** Reads a book's chapters in their reading order. */
export const convert = packaged(async function* (zip, out) {
  const [root] = await zip.list('META-INF/container.xml', 'rootfile');
  const contents = root?.['full-path'];
  if (!contents) throw new Error('it names no list of contents');
  const items = new Map((await zip.list(contents, 'item')).map((item) => [item.id, item]));
  // A book that anyone may read can still have encrypted fonts.
  const ciphers = zip.has(ENCRYPTION) ? await zip.list(ENCRYPTION, 'CipherReference') : [];
  const encrypted = new Set(ciphers.map(({ URI = '' }) => percentDecode(URI)));
  for (const { idref } of await zip.list(contents, 'itemref')) {
    const { href, 'media-type': type = '' } = items.get(idref) ?? {};
    if (href === undefined || type.startsWith('image/')) continue;
    const path = posix.join(posix.dirname(contents), percentDecode(href));
    if (encrypted.has(path)) throw new CannotRead(PROTECTED);
    yield* zip.parse(path, htmlHandler(out), 'xhtml');
    out.endParagraph();
  }
});
