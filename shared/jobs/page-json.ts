import { ByteWriter } from '../columns/bytes.ts';
import { toJson } from '../columns/text.ts';
import type { Value } from '../model/data.ts';
import type { RowPage } from './answers.ts';

/** Written a field at a time: as one string, a page with a very long row would need several copies of it on the heap. */
export function pageJson({ rows, ...about }: RowPage): Buffer {
  // Spare capacity costs no memory until it is written to, whereas growing would hold two copies.
  const out = new ByteWriter(6 * rows.flatMap(({ cells }) => cells).reduce((sum, cell) => sum + cell.length, 1024));
  out.utf8(`${toJson(about as Value).slice(0, -1)},"rows":[`);
  for (const [index, { number, cells, key, value }] of rows.entries()) {
    out.utf8(`${index > 0 ? ',' : ''}{"number":${number}`);
    for (const [name, field] of Object.entries({ cells, key, value })) {
      if (field === undefined) continue;
      out.utf8(`,"${name}":`);
      out.utf8(name === 'cells' ? JSON.stringify(field) : toJson(field as Value));
    }
    out.utf8('}');
  }
  out.utf8(']}');
  return out.written();
}
