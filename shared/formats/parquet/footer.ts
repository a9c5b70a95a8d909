import { parquetMetadata, parquetSchema } from 'hyparquet/src/metadata.js';
import type { RowGroup, SchemaTree } from 'hyparquet/src/types.js';
import type { StoredContent } from '../content.ts';
import { CannotRead, unreadable } from '../faults.ts';

/** Its objects take about 15 times as much memory. */
const MOST_FOOTER_MB = 4;
/** The footer's length and the file's signature. */
const TRAILER_BYTES = 8;
/** The levels of a value are held in bytes. */
const MOST_DEPTH = 100;

export interface Footer {
  schema: SchemaTree;
  groups: RowGroup[];
}

export function readFooter(content: StoredContent): Footer {
  const { size } = content;
  const trailer = content.read(Math.max(0, size - TRAILER_BYTES), size);
  if (trailer.toString('latin1', 4) !== 'PAR1') throw new Error('it has no footer');
  const length = trailer.readUInt32LE() + TRAILER_BYTES;
  if (length > size) throw new Error('its footer is longer than the file');
  if (length > MOST_FOOTER_MB << 20) {
    const remedy = 'Write it as several files, or with larger row groups';
    throw new CannotRead(unreadable(`a Parquet file whose footer is over ${MOST_FOOTER_MB} MB`, remedy));
  }
  const metadata = parquetMetadata(content.read(size - length, size), { geoparquet: false });
  const schema = parquetSchema(metadata);
  if (leavesOf(schema).some((path) => path.length > MOST_DEPTH)) throw new Error('its columns are nested too deeply');
  let rows = 0n;
  for (const { num_rows: count, columns } of metadata.row_groups) {
    // Each row has at least one entry in each column, so a wrong count cannot make up rows.
    const isSound = count >= 0 && columns.every(({ meta_data: chunk }) => chunk && chunk.num_values >= count);
    if (!isSound) throw new Error('a row group does not match its columns');
    rows += count;
  }
  if (rows !== metadata.num_rows) throw new Error('its row groups do not add up to its rows');
  return { schema, groups: metadata.row_groups };
}

/** The way from a node's children to each leaf under it. */
export function leavesOf({ children }: SchemaTree): SchemaTree[][] {
  return children.flatMap((child) =>
    child.children.length === 0 ? [[child]] : leavesOf(child).map((path) => [child, ...path]),
  );
}
