import { toJson } from '../../columns/text.ts';
import { isPlainObject, type Value } from '../../model/data.ts';

const NUMBER_WRAPPERS = ['$numberInt', '$numberLong', '$numberDouble', '$numberDecimal'];
const TEXT_WRAPPERS = ['$oid', '$uuid', '$symbol'];

/** The cell that an object or an array gives. MongoDB's Extended JSON wraps numbers, ids and dates in objects. */
export function cellOf(value: Value): { text: string; isNumber: boolean } {
  const entries = isPlainObject(value) ? Object.entries(value) : [];
  const [name = '', inner] = entries.length === 1 ? entries[0] : [];
  const isNumber = NUMBER_WRAPPERS.includes(name);
  if (typeof inner === 'string' && (isNumber || TEXT_WRAPPERS.includes(name))) return { text: inner, isNumber };
  if (name === '$date' && inner !== undefined && inner !== null) {
    const date = new Date(typeof inner === 'string' ? inner : Number(cellOf(inner).text));
    // A date with no zone would be read in the worker's own.
    const hasZone = typeof inner !== 'string' || /(Z|[-+]\d\d:?\d\d)$/i.test(inner);
    if (!hasZone) return { text: inner, isNumber: false };
    if (!Number.isNaN(date.getTime())) return { text: date.toISOString(), isNumber: false };
  }
  return { text: toJson(value), isNumber: false };
}
