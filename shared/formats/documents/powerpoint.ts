import { posix } from 'node:path';
import type { ZipPackage } from '../archives/zip-package.ts';
import { rolesOf, textHandler } from './elements.ts';
import { packaged } from './packaged.ts';

const PRESENTATION = 'ppt/presentation.xml';

// A `fld` is a slide's number or the date. A `Fallback` repeats a shape for older programs.
const roleOf = rolesOf({ paragraph: 'p', text: 't', 'line-break': 'br', hidden: 'Fallback fld' });

/** The parts that a part refers to. */
async function partsRelatedTo(zip: ZipPackage, path: string): Promise<{ id?: string; type: string; path: string }[]> {
  const { dir, base } = posix.parse(path);
  const list = `${dir}/_rels/${base}.rels`;
  return (zip.has(list) ? await zip.list(list, 'Relationship') : []).map(({ Id, Type = '', Target = '' }) => ({
    id: Id,
    type: posix.basename(Type),
    path: posix.resolve('/', dir, Target).slice(1),
  }));
}

/** Reads the slides of a .pptx file in the order in which they are shown, each with its diagrams. */
export const convert = packaged(async function* (zip, out) {
  out.numberPages();
  const paths = new Map((await partsRelatedTo(zip, PRESENTATION)).map(({ id, path }) => [id, path]));
  for (const attributes of await zip.list(PRESENTATION, 'sldId')) {
    // The sections of a presentation list its slides again, without this attribute.
    const [, id] = Object.entries(attributes).find(([name]) => name.endsWith(':id')) ?? [];
    if (id === undefined) continue;
    const slide = paths.get(id) ?? id;
    const diagrams = (await partsRelatedTo(zip, slide)).filter(({ type }) => type === 'diagramData');
    for (const path of [slide, ...diagrams.map(({ path }) => path)]) {
      yield* zip.parse(path, textHandler(out, roleOf, 'text'));
    }
    out.endPage();
  }
});
