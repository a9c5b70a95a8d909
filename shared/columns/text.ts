import { Decimal, type Row, type Value } from '../model/data.ts';
import type { RowLayout } from '../model/run.ts';

/** JSON that loses no digit: a bigint or a `Decimal` is a bare number. Bytes are `{"base64": …}`. */
export function toJson(value: Value): string {
  if (typeof value === 'bigint' || value instanceof Decimal) return String(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (value instanceof Uint8Array) return `{"base64":"${Buffer.from(value).toString('base64')}"}`;
  if (Array.isArray(value)) return `[${value.map(toJson).join(',')}]`;
  const fields = Object.entries(value).filter((field): field is [string, Value] => field[1] !== undefined);
  return `{${fields.map(([name, item]) => `${JSON.stringify(name)}:${toJson(item)}`).join(',')}}`;
}

/** A string as it is, nothing for `null`, and anything else as JSON. */
export function toText(value: Value | undefined): string {
  if (value === undefined || value === null) return '';
  return typeof value === 'string' ? value : toJson(value);
}

/** Another step's record for a step that reads text. A row gives its last text: its value, or else its key. */
export function toLine(record: Value): string {
  if (typeof record === 'string') return record;
  const isRow = isRecord(record) && Object.keys(record).join() === 'key,value';
  const parts = isRow ? [...[record.key].flat(), record.value] : [];
  return parts.findLast((part) => typeof part === 'string') ?? toText(record);
}

const isRecord = (value: Value): value is Record<string, Value> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** The text of each column of a row. */
export function cells({ key, value }: Row, layout: RowLayout): string[] {
  const parts: readonly Value[] = Array.isArray(key) ? key : [key];
  const record = layout.fields.length > 0 && isRecord(value) ? value : undefined;
  const texts: string[] = [];
  for (let part = 0; part < layout.keyColumns; part++) texts.push(toText(parts[part]));
  if (layout.valueColumn) texts.push(record ? '' : toText(value));
  for (const field of layout.fields) texts.push(record && Object.hasOwn(record, field) ? toText(record[field]) : '');
  return texts;
}
