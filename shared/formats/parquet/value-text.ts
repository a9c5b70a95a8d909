// Gives each value of a Parquet column as the text of a cell, by the types in the format's LogicalTypes.md.
import type { SchemaElement } from 'hyparquet';
import type { ByteWriter } from '../../columns/bytes.ts';
import { POWERS_OF_TEN } from '../../columns/decimal.ts';
import { type BinaryNumbers, LIMB_PLACES } from '../../columns/number-column.ts';
import { writeNumberText } from '../../columns/number-text.ts';
import { DAY_MS } from '../../columns/time.ts';
import { Binary } from '../../model/data.ts';

/** A value as the library decodes it, before its logical type is applied. */
export type RawValue = number | bigint | boolean | Uint8Array;

export interface ValueText {
  /** What the text is in JSON. */
  kind: 'string' | 'number' | 'boolean' | 'json';
  /** Left out if a value's bytes are its text. */
  write?(out: ByteWriter, value: RawValue): void;
  /** For a number that can be read without its text. */
  units?: Pick<BinaryNumbers, 'factor' | 'scale'>;
}

/** The decimal places of a second in each unit of time. */
const PLACES_OF = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;
type Places = (typeof PLACES_OF)[keyof typeof PLACES_OF];

const DAY_SECONDS = 86_400;
const UNITS_A_DAY: Record<Places, bigint> = { 3: 86_400_000n, 6: 86_400_000_000n, 9: 86_400_000_000_000n };
const TWO_DIGITS = Array.from({ length: 60 }, (_, number) => String(number).padStart(2, '0'));
const COLON_AND_TWO_DIGITS = TWO_DIGITS.map((digits) => `:${digits}`);
const MOST_CACHED_DAYS = 1 << 15;
const UNIX_EPOCH_JULIAN_DAY = 2_440_588n;
const UUID_SUBTYPE = 4;
const MOST_SCALE = 300;

const stringOf = (text: (value: never) => string): ValueText => ({
  kind: 'string',
  write: (out, value) => out.utf8(text(value as never)),
});
const numberOf = (write: (out: ByteWriter, value: never) => void, units?: ValueText['units']): ValueText => ({
  kind: 'number',
  write,
  units,
});

export function valueTextOf(element: SchemaElement): ValueText {
  const { type, converted_type: older = '', logical_type: logical } = element;
  const name = logical?.type ?? older;
  if (name === 'DECIMAL') return decimalText((logical?.type === 'DECIMAL' ? logical.scale : element.scale) ?? 0);
  if (name === 'DATE') return stringOf((days: number) => dayText(days));
  if (name.startsWith('TIME')) {
    const { unit = older.split('_')[1], isAdjustedToUTC = true } = (logical ?? {}) as Record<string, never>;
    const places = PLACES_OF[unit as 'MILLIS'];
    if (name.startsWith('TIMESTAMP')) return timestampText(places, isAdjustedToUTC);
    return { kind: 'string', write: (out, units) => writeTime(out, BigInt(units as bigint), places, false) };
  }
  if (type === 'INT96') {
    // Spark and Hive write a time as a Julian day and the nanoseconds of that day.
    const nanoseconds = (value: bigint): bigint =>
      ((value >> 64n) - UNIX_EPOCH_JULIAN_DAY) * UNITS_A_DAY[PLACES_OF.NANOS] + BigInt.asUintN(64, value);
    return timestampText(PLACES_OF.NANOS, true, nanoseconds);
  }
  if (name === 'UUID') return stringOf((bytes: Uint8Array) => String(new Binary(bytes, UUID_SUBTYPE)));
  if (name === 'INTERVAL') return stringOf(intervalText);
  if (name === 'FLOAT16') return numberOf((out, bytes: Uint8Array) => writeSingle(out, halfFloat(bytes)));
  if (type === 'BOOLEAN') return { kind: 'boolean', write: (out, value) => out.utf8(String(value)) };
  if (type === 'FLOAT') return numberOf(writeSingle);
  if (type === 'DOUBLE') return numberOf(writeNumberText, { factor: 1e6, scale: 6 });
  if (type === 'INT32' || type === 'INT64') {
    const isUnsigned = older.startsWith('UINT') || (logical?.type === 'INTEGER' && !logical.isSigned);
    if (!isUnsigned) return numberOf(writeInteger, { factor: 1, scale: 0 });
    return numberOf((out, value: number | bigint) =>
      writeInteger(out, typeof value === 'number' ? value >>> 0 : BigInt.asUintN(64, value)),
    );
  }
  return { kind: name === 'JSON' ? 'json' : 'string' };
}

function writeInteger(out: ByteWriter, value: number | bigint): void {
  const nearest = Number(value);
  if (Number.isSafeInteger(nearest)) writeNumberText(out, nearest);
  else out.utf8(String(value));
}

/** A decimal is a whole number of units. One of up to 15 digits prints exactly from the nearest double. */
function decimalText(scale: number): ValueText {
  if (!(scale >= 0 && scale <= MOST_SCALE)) throw new Error(`a decimal has ${scale} places`);
  const write = (out: ByteWriter, value: RawValue): void => {
    const units = value instanceof Uint8Array ? signedInteger(value) : (value as number | bigint);
    const nearest = Number(units);
    if (Math.abs(nearest) < 1e15 && scale <= 6) {
      writeNumberText(out, nearest / POWERS_OF_TEN[scale]);
      return;
    }
    const digits = String(units < 0 ? -units : units).padStart(scale + 1, '0');
    const point = digits.length - scale;
    out.utf8(`${units < 0 ? '-' : ''}${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, ''));
  };
  return numberOf(write, scale <= LIMB_PLACES ? { factor: 1, scale } : undefined);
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

/** A `Date` takes a microsecond to spell a day, and a table's days repeat. */
const dayTexts = new Map<number, string>();

/** DuckDB writes its infinite dates as the furthest numbers, which no `Date` holds. */
function dayText(days: number): string {
  let text = dayTexts.get(days);
  if (text === undefined) {
    const date = new Date(days * DAY_MS);
    text = Number.isNaN(date.getTime()) ? `${days < 0 ? '-' : ''}infinity` : date.toISOString().split('T')[0];
    if (dayTexts.size === MOST_CACHED_DAYS) dayTexts.clear();
    dayTexts.set(days, text);
  }
  return text;
}

/** Writes a time in ISO 8601 with no zone, from its units of 10 ** -`places` seconds since 1970. */
function writeTime(out: ByteWriter, units: bigint, places: Places, withDay: boolean): void {
  const rest = Number(units % UNITS_A_DAY[places]);
  const sinceMidnight = rest < 0 ? rest + DAY_SECONDS * POWERS_OF_TEN[places] : rest;
  if (withDay) {
    const day = dayText(Number(units / UNITS_A_DAY[places]) - Number(rest < 0));
    out.utf8(day);
    if (day.endsWith('infinity')) return;
    out.utf8('T');
  }
  const fraction = sinceMidnight % POWERS_OF_TEN[places];
  const seconds = (sinceMidnight - fraction) / POWERS_OF_TEN[places];
  out.utf8(TWO_DIGITS[Math.floor(seconds / 3600)]);
  out.utf8(COLON_AND_TWO_DIGITS[Math.floor(seconds / 60) % 60]);
  out.utf8(COLON_AND_TWO_DIGITS[seconds % 60]);
  if (fraction === 0) return;
  let [digits, length] = [fraction, places as number];
  for (; digits % 1000 === 0; length -= 3) digits /= 1000;
  out.utf8(`.${String(digits).padStart(length, '0')}`);
}

/** Writes a day and its time, which ends in `Z` if it is in UTC. */
const timestampText = (places: Places, isUtc: boolean, unitsOf: (value: never) => bigint = BigInt): ValueText => ({
  kind: 'string',
  write(out, value) {
    writeTime(out, unitsOf(value as never), places, true);
    if (isUtc) out.utf8('Z');
  },
});

function intervalText(bytes: Uint8Array): string {
  const [months, days, milliseconds] = [0, 4, 8].map((at) => Buffer.from(bytes).readUInt32LE(at));
  return `P${months}M${days}DT${milliseconds / 1000}S`;
}
