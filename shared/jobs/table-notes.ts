// Puts into words how a job has read its tables, for the command and for the page.
import { describeLayout, type LeftOut, type TableReport } from '../model/table-findings.ts';
import type { Progress } from '../planner/progress.ts';

const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

function describeLeftOut({ count, shown }: LeftOut): string {
  const runs = shown.map(({ first, last, reason }) => `${first === last ? first : `${first}-${last}`} (${reason})`);
  const more = shown.reduce((left, { first, last }) => left - (last - first + 1), count);
  return count === 0
    ? ''
    : ` Left out ${count === 1 ? 'line' : 'lines'} ${runs.join(', ')}${more > 0 ? `, and ${more} more` : ''}.`;
}

const describeTable = (table: TableReport): string =>
  `Read ${table.file} as ${describeLayout(table)}: ${counted(table.rows, 'row')}.${describeLeftOut(table.leftOut)}`;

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
