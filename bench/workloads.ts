import {
  accessLog,
  distinctKeys,
  gzippedLogs,
  ordersCsv,
  ordersJsonl,
  weatherCsv,
  weatherJsonl,
} from './inputs/records.ts';
import { english, nonLatin, prose } from './inputs/text.ts';
import type { Race } from './race.ts';
import { ownBlueprint, type Recipe, WORDS } from './smelt.ts';

/** A piece of work that several cases time. */
export interface Workload extends Pick<Race, 'format' | 'canonical'> {
  work: string;
  recipe: Recipe;
  /** Takes bytes; for distinct keys, their number. */
  input(size: number): string;
}

export const SMALL_BYTES = 10 << 10;

export const ENGLISH: Workload = { work: '`words`, English', recipe: WORDS, input: english, format: 'csv' };
export const PROSE: Workload = { ...ENGLISH, work: '`words`, prose', input: prose };
export const NON_LATIN: Workload = { ...ENGLISH, work: '`words`, real Russian and seeded Greek', input: nonLatin };
export const KEYS: Workload = { ...ENGLISH, work: '`words`, distinct keys in order', input: distinctKeys };

export const PIECES: Workload = {
  work: "A user's `map` and `combine`",
  recipe: { blueprint: ownBlueprint('pieces.ts') },
  input: english,
  format: 'jsonl',
  canonical: (row) => JSON.stringify(JSON.parse(row)),
};

export const GROUP: Workload = {
  work: '`group`, CSV',
  recipe: {
    blueprint: 'group',
    params: { by: 'station', min: 'temperature', max: 'temperature', mean: 'temperature' },
  },
  input: weatherCsv,
  format: 'csv',
  // The peers add doubles, so their means are off in the last digits. Each implies an exact sum in tenths.
  canonical(row) {
    const [station, ...figures] = row.split(',');
    const [count, min, max, mean] = figures.map(Number);
    return [station, count, min, max, Math.round(mean * count * 10)].join(',');
  },
};

export const GROUP_JSON: Workload = { ...GROUP, work: '`group`, JSON Lines', input: weatherJsonl };

export const ordersBy = (column: string): Workload => ({
  work: `\`group\` by ${column}, quoted CSV`,
  recipe: { blueprint: 'group', params: { by: column, sum: 'price' } },
  input: ordersCsv,
  format: 'csv',
  // The peers write the zeros at the end of a decimal.
  canonical: (row) => row.replace(/[\d.]+$/, (sum) => String(Number(sum))),
});

export const ORDERS_JSON: Workload = { ...ordersBy('city'), work: '`group` by city, JSON Lines', input: ordersJsonl };

export const LOG: Workload = {
  work: '`access-log`',
  recipe: { blueprint: 'access-log' },
  input: accessLog,
  format: 'csv',
};
export const GZIPPED_LOGS: Workload = { ...LOG, work: '`access-log`, 40 gzipped files', input: gzippedLogs };

/** Takes the quotes of CSV off a row's last cell. */
const unquoted = (cell: string): string => (cell[0] === '"' ? cell.slice(1, -1).replaceAll('""', '"') : cell);

export const GREP_PATTERN = String.raw`GET /articles/7\d+\?page=[12]`;
export const GREP: Workload = {
  work: '`grep`, a log',
  recipe: { blueprint: 'grep', params: { pattern: GREP_PATTERN } },
  input: accessLog,
  format: 'csv',
  // Smelt gives the file and the line number, ripgrep the number, and DuckDB neither.
  canonical: (row) => unquoted(row.replace(/^[^",]+,\d+,|^\d+:/, '')),
};

export const SORT: Workload = {
  work: '`sort`, a log',
  recipe: { blueprint: 'sort' },
  input: accessLog,
  format: 'csv',
  canonical: (row) => unquoted(row.replace(/,1$/, '')),
};

export const PHRASES: Workload = {
  ...PROSE,
  work: '`phrases`, English',
  input: english,
  recipe: { blueprint: 'phrases' },
};
