import type { SchemaElement } from 'hyparquet-writer';
import { rescaled } from '../../columns/decimal.ts';
import { isNumber, readDigits, readNumber } from '../../columns/number-parse.ts';
import { toText } from '../../columns/text.ts';
import { Decimal, type Value } from '../../model/data.ts';

type Kind = 'integer' | 'double' | 'decimal' | 'boolean' | 'time' | 'bytes' | 'text';

/** From the narrowest to the widest. */
const NUMBER_KINDS: Kind[] = ['integer', 'double', 'decimal'];
/** The widest decimal that Spark and DuckDB read. */
const MOST_DIGITS = 38;
const POINT = { decimal: 'point' } as const;

/** A column of a Parquet file, and how a value that is not `null` is given to the library. */
export interface ColumnType {
  element: Omit<SchemaElement, 'name'>;
  convert(value: Value): unknown;
}

function kindOf(value: Value): Kind {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'integer' : 'double';
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? 'integer' : 'decimal';
  if (value instanceof Decimal) return isNumber(value.text) ? 'decimal' : 'text';
  if (typeof value === 'boolean') return 'boolean';
  return value instanceof Date ? 'time' : value instanceof Uint8Array ? 'bytes' : 'text';
}

/** Finds the narrowest type of Parquet that holds all of a column's values exactly. Text holds anything. */
export class ColumnSurvey {
  private kind: Kind | undefined;
  private hasBigint = false;
  private wholeDigits = 0;
  private scale = 0;

  add(value: Value): void {
    if (value === null || this.kind === 'text') return;
    const kind = kindOf(value);
    const earlier = this.kind ?? kind;
    const ranks = [NUMBER_KINDS.indexOf(kind), NUMBER_KINDS.indexOf(earlier)];
    if (ranks.includes(-1)) {
      this.kind = kind === earlier ? kind : 'text';
      return;
    }
    this.kind = NUMBER_KINDS[Math.max(...ranks)];
    this.hasBigint ||= typeof value === 'bigint';
    const [digits, scale] = digitsOf(String(value));
    this.wholeDigits = Math.max(this.wholeDigits, digits - scale);
    this.scale = Math.max(this.scale, scale);
  }

  get type(): ColumnType {
    const { scale, wholeDigits } = this;
    const kind = this.kind === 'double' && this.hasBigint ? 'decimal' : this.kind;
    if (kind === 'integer') return { element: { type: 'INT64' }, convert: (value) => BigInt(value as number) };
    if (kind === 'double') return { element: { type: 'DOUBLE' }, convert: (value) => value };
    if (kind === 'boolean') return { element: { type: 'BOOLEAN' }, convert: (value) => value };
    if (kind === 'bytes') return { element: { type: 'BYTE_ARRAY' }, convert: (value) => value };
    if (kind === 'time') {
      const logical_type = { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MILLIS' } as const;
      return {
        element: { type: 'INT64', converted_type: 'TIMESTAMP_MILLIS', logical_type },
        convert: (value) => value,
      };
    }
    if (kind !== 'decimal' || wholeDigits + scale > MOST_DIGITS) {
      return { element: { type: 'BYTE_ARRAY', converted_type: 'UTF8' }, convert: toText };
    }
    return {
      element: {
        type: 'FIXED_LEN_BYTE_ARRAY',
        type_length: 16,
        converted_type: 'DECIMAL',
        precision: MOST_DIGITS,
        scale,
      },
      convert(value) {
        const exact = readNumber(String(value), POINT, '');
        return BigInt(rescaled(exact.units, scale - exact.scale));
      },
    };
  }
}

/** How many digits a number has, and how many of them follow its point. */
function digitsOf(text: string): [number, number] {
  if (/e/i.test(text)) {
    const { digits, scale } = readDigits(text, POINT, '');
    return [digits.length, scale];
  }
  const point = text.indexOf('.');
  return [text.length - Number(point >= 0) - Number(text[0] === '-'), point < 0 ? 0 : text.length - point - 1];
}
