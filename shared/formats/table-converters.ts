import type { Converter } from './converter.ts';
import { startsArray } from './json/parse.ts';

/** Tables that are neither CSV nor JSON Lines, and are read as one of those. */
export const TABLES: readonly Converter[] = [
  {
    holds: 'table',
    what: 'an Excel workbook',
    zipEntry: /^xl\/workbook\.xml$/,
    layout: { madeFrom: 'xlsx' },
    load: () => import('./xlsx/convert.ts'),
  },
  {
    holds: 'table',
    what: 'a Parquet file',
    // A page's header and the footer both start with this byte, and no text does.
    recognises: (start) => start.startsWith('PAR1\x15'),
    layout: { madeFrom: 'parquet' },
    load: () => import('./parquet/convert.ts'),
    loadRows: () => import('./parquet/convert.ts'),
  },
  {
    holds: 'table',
    what: 'a JSON array',
    isMarkup: true,
    recognises: startsArray,
    layout: { madeFrom: 'json' },
    load: () => import('./json/array.ts'),
  },
];
