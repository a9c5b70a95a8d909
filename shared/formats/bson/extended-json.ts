import { toJson } from '../../columns/text.ts';
import { copyOf } from '../../columns/value-codec.ts';
import { Decimal, describe, isPlainObject, type Value } from '../../model/data.ts';

/**
 * Writes a filter as Extended JSON that keeps each value's BSON type. It also takes a regular expression, and the types
 * of the `mongodb` and `bson` packages. Throws `TypeError` for what is not data, so that no condition is silently lost.
 */
export function toExtendedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${Array.from(value, toExtendedJson)}]`;
  if (isPlainObject(value)) {
    return `{${Object.entries(value).map(([name, field]) => `${JSON.stringify(name)}:${toExtendedJson(field)}`)}}`;
  }
  return toJson(wrapperOf(value));
}

function wrapperOf(value: unknown): Value {
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value) return { $numberLong: String(value) };
  if (typeof value === 'bigint' || value instanceof Decimal) return { $numberDecimal: String(value) };
  if (typeof value === 'number' && !Number.isFinite(value)) return { $numberDouble: String(value) };
  if (typeof value === 'function') return { $code: String(value) };
  if (value instanceof RegExp) {
    return { $regularExpression: { pattern: value.source, options: value.flags.replace(/[^imsu]/g, '') } };
  }
  if (value instanceof Uint8Array) return { $binary: { base64: Buffer.from(value).toString('base64'), subType: '00' } };
  const foreign = value as { toExtendedJSON?(): Value } | null | undefined;
  if (foreign?.toExtendedJSON) return foreign.toExtendedJSON();
  if (value === undefined) throw new TypeError(`A filter cannot hold ${describe(value)}. Use null, or leave it out.`);
  return copyOf(value as Value);
}
