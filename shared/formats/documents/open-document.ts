import { AS_CSV, CannotRead, HAS_PASSWORD, unreadable } from '../faults.ts';
import { rolesOf, textHandler } from './elements.ts';
import { packaged } from './packaged.ts';

const roleOf = rolesOf({
  page: 'page',
  paragraph: 'p h',
  'line-break': 'line-break',
  space: 's tab',
  // `notes` are a speaker's, and `title` and `desc` describe a picture.
  hidden: 'annotation tracked-changes note-citation ruby-text notes page-number title desc binary-data',
});

/** Reads a text (.odt), a presentation (.odp) or a drawing (.odg). */
export const convert = packaged(async function* (zip, out) {
  const isEncrypted = (await zip.list('META-INF/manifest.xml', 'encryption-data')).length > 0;
  if (isEncrypted) throw new CannotRead(HAS_PASSWORD);
  const handler = textHandler(out, roleOf, 'paragraph');
  yield* zip.parse('content.xml', {
    ...handler,
    open(name, attributes) {
      if (name === 'spreadsheet') throw new CannotRead(unreadable('an OpenDocument spreadsheet', AS_CSV));
      if (name === 'presentation' || name === 'drawing') out.numberPages();
      handler.open?.(name, attributes);
    },
  });
});
