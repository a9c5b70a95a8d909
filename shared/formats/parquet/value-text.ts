// Gives each value of a Parquet column as the text of a cell, by the types in the format's LogicalTypes.md.
import type { SchemaElement } from 'hyparquet';
import type { ByteWriter } from '../../columns/bytes.ts';
import { POWERS_OF_TEN } from '../../columns/decimal.ts';
import { writeNumberText } from '../../columns/number-text.ts';
import { Binary } from '../../model/data.ts';

/** A value as the library decodes it, before its logical type is applied. */
export type RawValue = number | bigint | boolean | Uint8Array;

export interface ValueText {
  /** What the text is in JSON. */
  kind: 'string' | 'number' | 'boolean' | 'json';
  /** Left out if a value's bytes are its text. */
  write?(out: ByteWriter, value: RawValue): void;
}

const DAY_MS = 86_400_000;
const PLACES_OF = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const UNIX_EPOCH_JULIAN_DAY = 2_440_588n;
const UUID_SUBTYPE = 4;
const MOST_SCALE = 300;

const stringOf = (text: (value: never) => string): ValueText => ({
  kind: 'string',
  write: (out, value) => out.utf8(text(value as never)),
});
const numberOf = (write: (out: ByteWriter, value: never) => void): ValueText => ({ kind: 'number', write });

export function valueTextOf(element: SchemaElement): ValueText {
  const { type, converted_type: older = '', logical_type: logical } = element;
  const name = logical?.type ?? older;
  if (name === 'DECIMAL') return decimalText((logical?.type === 'DECIMAL' ? logical.scale : element.scale) ?? 0);
  if (name === 'DATE') return stringOf((days: number) => isoText(days * DAY_MS).split('T')[0]);
  if (name.startsWith('TIME')) {
    const { unit = older.split('_')[1], isAdjustedToUTC = true } = (logical ?? {}) as Record<string, never>;
    const text = (units: number | bigint): string => timeText(BigInt(units), PLACES_OF[unit as 'MILLIS']);
    if (!name.startsWith('TIMESTAMP')) return stringOf((units: bigint) => text(units).split('T')[1]);
    return stringOf((units: bigint) => text(units) + (isAdjustedToUTC ? 'Z' : ''));
  }
  if (type === 'INT96') {
    // Spark and Hive write a time as a Julian day and the nanoseconds of that day.
    const nanoseconds = (value: bigint): bigint =>
      ((value >> 64n) - UNIX_EPOCH_JULIAN_DAY) * BigInt(DAY_MS * 1e6) + BigInt.asUintN(64, value);
    return stringOf((value: bigint) => `${timeText(nanoseconds(value), PLACES_OF.NANOS)}Z`);
  }
  if (name === 'UUID') return stringOf((bytes: Uint8Array) => String(new Binary(bytes, UUID_SUBTYPE)));
  if (name === 'INTERVAL') return stringOf(intervalText);
  if (name === 'FLOAT16') return numberOf((out, bytes: Uint8Array) => writeSingle(out, halfFloat(bytes)));
  if (type === 'BOOLEAN') return { kind: 'boolean', write: (out, value) => out.utf8(String(value)) };
  if (type === 'FLOAT') return numberOf(writeSingle);
  if (type === 'DOUBLE') return numberOf(writeNumberText);
  const isUnsigned = older.startsWith('UINT') || (logical?.type === 'INTEGER' && !logical.isSigned);
  if (type === 'INT32') return numberOf((out, value: number) => writeNumberText(out, isUnsigned ? value >>> 0 : value));
  if (type === 'INT64')
    return numberOf((out, value: bigint) => writeInteger(out, isUnsigned ? BigInt.asUintN(64, value) : value));
  return { kind: name === 'JSON' ? 'json' : 'string' };
}

function writeInteger(out: ByteWriter, value: bigint): void {
  const nearest = Number(value);
  if (Number.isSafeInteger(nearest)) writeNumberText(out, nearest);
  else out.utf8(String(value));
}

/** A decimal is a whole number of units. One of up to 15 digits prints exactly from the nearest double. */
function decimalText(scale: number): ValueText {
  if (!(scale >= 0 && scale <= MOST_SCALE)) throw new Error(`a decimal has ${scale} places`);
  return numberOf((out, value: RawValue) => {
    const units = value instanceof Uint8Array ? signedInteger(value) : (value as number | bigint);
    const nearest = Number(units);
    if (Math.abs(nearest) < 1e15 && scale <= 6) return writeNumberText(out, nearest / POWERS_OF_TEN[scale]);
    const digits = String(units < 0 ? -units : units).padStart(scale + 1, '0');
    const point = digits.length - scale;
    out.utf8(`${units < 0 ? '-' : ''}${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, ''));
  });
}

const signedInteger = (bytes: Uint8Array): bigint =>
  BigInt.asIntN(bytes.length * 8, BigInt(`0x0${Buffer.from(bytes).toString('hex')}`));

/** Writes the fewest digits that give the 32-bit number back, so that 0.1 is not 0.10000000149. */
function writeSingle(out: ByteWriter, value: number): void {
  let digits = 6;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  writeNumberText(out, Number(value.toPrecision(digits)));
}

function halfFloat([low, high]: Uint8Array): number {
  const exponent = (high >> 2) & 0x1f;
  const fraction = (((high & 3) << 8) | low) / 1024;
  if (exponent === 0x1f && fraction > 0) return Number.NaN;
  const size =
    exponent === 0x1f
      ? Number.POSITIVE_INFINITY
      : 2 ** (Math.max(exponent, 1) - 15) * (Math.min(exponent, 1) + fraction);
  return high & 0x80 ? -size : size;
}

/** DuckDB writes its infinite dates as the furthest numbers, which no `Date` holds. */
function isoText(milliseconds: number): string {
  const date = new Date(milliseconds);
  return Number.isNaN(date.getTime()) ? `${milliseconds < 0 ? '-' : ''}infinity` : date.toISOString().slice(0, -5);
}

/** A time in ISO 8601 with no zone, from its units of 10 ** -`places` seconds since 1970. */
function timeText(units: bigint, places: number): string {
  const perSecond = BigInt(POWERS_OF_TEN[places]);
  const fraction = ((units % perSecond) + perSecond) % perSecond;
  const decimals =
    fraction > 0
      ? `.${String(fraction)
          .padStart(places, '0')
          .replace(/(000)+$/, '')}`
      : '';
  return isoText(Number((units - fraction) / perSecond) * 1000) + decimals;
}

function intervalText(bytes: Uint8Array): string {
  const [months, days, milliseconds] = [0, 4, 8].map((at) => Buffer.from(bytes).readUInt32LE(at));
  return `P${months}M${days}DT${milliseconds / 1000}S`;
}
