// Puts into words how a job has read its tables, for the command and for the page.
import type { LeftOut, TableReport } from '../model/table-findings.ts';
import type { Progress } from '../planner/progress.ts';

const DELIMITER_NAMES: Record<string, string> = { ',': 'commas', ';': 'semicolons', '\t': 'tabs', ' ': 'spaces' };
const FORMAT_NAMES = { csv: 'CSV', xlsx: 'a sheet', json: 'JSON', parquet: 'Parquet' };

const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

function describeLeftOut({ count, shown }: LeftOut): string {
  const runs = shown.map(({ first, last, reason }) => `${first === last ? first : `${first}-${last}`} (${reason})`);
  const more = shown.reduce((left, { first, last }) => left - (last - first + 1), count);
  return count === 0
    ? ''
    : ` Left out ${count === 1 ? 'line' : 'lines'} ${runs.join(', ')}${more > 0 ? `, and ${more} more` : ''}.`;
}

function describeTable({ file, format, headerLine, delimiter, rows, leftOut }: TableReport): string {
  const separated = delimiter ? ` with ${DELIMITER_NAMES[delimiter] ?? JSON.stringify(delimiter)}` : '';
  const header = headerLine ? `, header on line ${headerLine}` : '';
  return `Read ${file} as ${FORMAT_NAMES[format]}${separated}${header}: ${counted(rows, 'row')}.${describeLeftOut(leftOut)}`;
}

/** A sentence or two for each of the first `most` tables, for the others together, and for each column with missing values. */
export function describeTables(
  { tables, missingValues }: Partial<Progress>,
  most = Number.POSITIVE_INFINITY,
): string[] {
  const { shown = [], more = { files: 0, leftOut: 0 } } = tables ?? {};
  const others = shown.slice(most);
  const files = more.files + others.length;
  const leftOut = others.reduce((sum, table) => sum + table.leftOut.count, more.leftOut);
  return [
    ...shown.slice(0, most).map(describeTable),
    ...(files > 0
      ? [
          `Read ${counted(files, 'more table')}${leftOut > 0 ? `, and left out ${counted(leftOut, 'line')} of them` : ''}.`,
        ]
      : []),
    ...(missingValues ?? []).map(
      ({ column, count }) => `The column "${column}" has ${counted(count, 'missing value')}.`,
    ),
  ];
}
