import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** A result's rows, one a line. A folder holds them in parts, as Spark writes them. */
export function readRows(path: string): string {
  if (statSync(path).isFile()) return readFileSync(path, 'utf8').replaceAll('\r\n', '\n');
  const parts = readdirSync(path).filter((name) => name.startsWith('part-'));
  return parts
    .sort()
    .map((name) => readRows(join(path, name)))
    .join('');
}

/** Smelt's rows, without the headings that its CSV has. */
export function readSmeltRows(file: string): string {
  const rows = readRows(file);
  return file.endsWith('.csv') ? rows.slice(rows.indexOf('\n') + 1) : rows;
}

export const mapRows = (rows: string, change: (row: string) => string): string => rows.replace(/[^\n]+/g, change);

/** The word counts of a text that is repeated. */
export const multiplied = (rows: string, times: number): string =>
  rows.replace(/\d+$/gm, (count) => String(Number(count) * times));

export interface Answer {
  by: string;
  rows: string;
}

/** The same rows in the same order, and at least one. */
export function assertSameRows(first: Answer, second: Answer): void {
  if (first.rows === '') throw new Error(`${first.by} gave no rows.`);
  if (first.rows === second.rows) return;
  let at = 0;
  while (first.rows[at] === second.rows[at]) at++;
  const start = first.rows.slice(0, at).lastIndexOf('\n') + 1;
  const show = ({ by, rows }: Answer): string =>
    `${by} has ${JSON.stringify(rows.slice(start, at + 80).split('\n')[0])}`;
  throw new Error(`The rows differ: ${show(first)} where ${show(second)}.`);
}
