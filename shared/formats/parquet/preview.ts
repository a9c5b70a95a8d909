import type { SchemaTree } from 'hyparquet/src/types.js';
import type { PreviewColumn } from '../../model/preview.ts';
import type { StoredContent } from '../content.ts';
import { readFooter } from './footer.ts';
import { valueTextOf } from './value-text.ts';

function kindOf({ element, children }: SchemaTree): PreviewColumn['kind'] {
  if (children.length > 0) return 'text';
  if (/^(DATE|TIMESTAMP|INT96)/.test(element.logical_type?.type ?? element.converted_type ?? `${element.type}`))
    return 'date';
  return valueTextOf(element).kind === 'number' ? 'number' : 'text';
}

/** Reads only the footer. */
export const columnsIn = (content: StoredContent): PreviewColumn[] =>
  readFooter(content).schema.children.map((column) => ({ name: column.element.name, kind: kindOf(column) }));
