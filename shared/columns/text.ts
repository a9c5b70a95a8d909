import { Binary, BsonValue, Decimal, DocumentKey, ObjectId, type Row, type Value } from '../model/data.ts';
import type { RowLayout } from '../model/run.ts';

const FINITE_DECIMAL = /^\{"\$numberDecimal":"(-?\d.*)"\}$/;

/**
 * JSON that loses no digit: a bigint or a `Decimal` is a bare number. Bytes are `{"base64": …}`. A `Date` and MongoDB's
 * own types are spelt as in Extended JSON, such as `{"$oid": …}`.
 */
export function toJson(value: Value): string {
  if (typeof value === 'bigint' || value instanceof Decimal) return String(value);
  if (value instanceof BsonValue) return value.json.replace(FINITE_DECIMAL, '$1');
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (value instanceof Uint8Array) return `{"base64":"${Buffer.from(value).toString('base64')}"}`;
  if (Array.isArray(value)) return `[${value.map(toJson).join(',')}]`;
  if (value instanceof Date) return `{"$date":"${value.toISOString()}"}`;
  if (value instanceof ObjectId) return `{"$oid":"${value}"}`;
  if (value instanceof DocumentKey) return toJson(value.fields);
  if (value instanceof Binary) {
    const subType = value.subtype.toString(16).padStart(2, '0');
    return toJson({ $binary: { base64: Buffer.from(value.bytes).toString('base64'), subType } });
  }
  const fields = Object.entries(value).filter((field): field is [string, Value] => field[1] !== undefined);
  return `{${fields.map(([name, item]) => `${JSON.stringify(name)}:${toJson(item)}`).join(',')}}`;
}

/** A string as it is, nothing for `null`, a `Date` in ISO 8601, an id as people write it, and anything else as JSON. */
export function toText(value: Value | undefined): string {
  if (value === undefined || value === null) return '';
  if (typeof value === 'string') return value;
  if (value instanceof Date) return value.toISOString();
  return value instanceof ObjectId || value instanceof Binary ? String(value) : toJson(value);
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

/** The value in each column of a row. */
export function cellValues({ key, value }: Row, layout: RowLayout): Value[] {
  const parts: readonly Value[] = Array.isArray(key) ? key : [key];
  const record = layout.fields.length > 0 && isRecord(value) ? value : undefined;
  const values: Value[] = [];
  for (let part = 0; part < layout.keyColumns; part++) values.push(parts[part] ?? null);
  if (layout.valueColumn) values.push(record ? null : value);
  for (const field of layout.fields) values.push(record && Object.hasOwn(record, field) ? record[field] : null);
  return values;
}

/** The text of each column of a row. */
export const cells = (row: Row, layout: RowLayout): string[] => cellValues(row, layout).map(toText);
