import { Decimal } from '../model/data.ts';
import type { ByteReader, ByteWriter } from './bytes.ts';

// A numeric key is a list of groups of seven bits, one to a byte. A byte's lowest bit says that more follow, and a
// negative number's bytes are inverted. A double has the 63 bits of its magnitude, highest first, until only zeros
// remain. A bigint or a `Decimal` has all nine groups of the double at or below it, so that it sorts among the doubles, and then
// its exponent, its digits and its type.

const DOUBLE_GROUPS = 9;
const EXPONENT_BIAS = 1 << 20;
/** The last group names the type. It is lower than any digit's, so that 1.2 comes before 1.23. */
const Group = { bigint: 0, decimal: 1, zero: 2 } as const;
/** A `Decimal` key with an exponent beyond this is spelt with one. */
const LONGEST_PADDING = 40;

const double = new DataView(new ArrayBuffer(8));

/** Writes the magnitude of a double. With `isWhole` it writes all nine groups, and says that more follow. */
export function writeDouble(out: ByteWriter, key: number, invert: number, isWhole = false): void {
  const bytes = out.reserve(DOUBLE_GROUPS);
  double.setFloat64(0, key);
  let high = (double.getInt32(0) << 1) | (double.getInt32(4) >>> 31);
  let low = double.getInt32(4) << 1;
  for (let groups = 0, more = 1; more === 1 && groups < DOUBLE_GROUPS; groups++) {
    const group = high >>> 25;
    high = (high << 7) | (low >>> 25);
    low <<= 7;
    more = (high | low) === 0 && !isWhole ? 0 : 1;
    bytes[out.length++] = ((group << 1) | more) ^ invert;
  }
}

/** Writes the magnitude of a bigint or a `Decimal`. Trailing zeros are dropped, so that 1.50 and 1.5 are one key. */
export function writeExact(out: ByteWriter, key: bigint | Decimal, invert: number): void {
  const [, whole, fraction = '', power = 0] = /(\d+)(?:\.(\d+))?(?:e(.+))?/i.exec(String(key)) as RegExpExecArray;
  const significant = (whole + fraction).replace(/^0+/, '');
  // The magnitude is 0.DIGITS times ten to this power, less the bias.
  const exponent = significant ? significant.length - fraction.length + Number(power) + EXPONENT_BIAS : 0;
  if (exponent < 0 || exponent >= 2 * EXPONENT_BIAS)
    throw new RangeError(`The exponent of ${key} is too long for a key.`);
  writeDouble(out, doubleBelow(key, exponent - EXPONENT_BIAS, significant), invert, true);
  const write = (group: number, more = 1): void => out.byte(((group << 1) | more) ^ invert);
  for (const shift of [14, 7, 0]) write((exponent >> shift) & 0x7f);
  for (const digit of significant.replace(/0+$/, '')) write(Group.zero + Number(digit));
  write(typeof key === 'bigint' ? Group.bigint : Group.decimal, 0);
}

/** The greatest double that does not print as more than the magnitude of `key`, which is 0.DIGITS times ten to `point`. */
function doubleBelow(key: bigint | Decimal, point: number, digits: string): number {
  const nearest = Math.min(Math.abs(Number(String(key))), Number.MAX_VALUE);
  const [printed, power] = nearest.toExponential().replace('.', '').split('e');
  const isAbove = Number(power) + 1 === point ? printed > digits : Number(power) + 1 > point;
  if (nearest === 0 || !isAbove) return nearest;
  double.setFloat64(0, nearest);
  double.setBigUint64(0, double.getBigUint64(0) - 1n);
  return double.getFloat64(0);
}

export function readNumber(reader: ByteReader, invert: number): number | bigint | Decimal {
  let high = 0;
  let low = 0;
  let more = 1;
  for (let groups = 0; groups < DOUBLE_GROUPS; groups++) {
    const byte = more === 1 ? reader.byte() ^ invert : 0;
    high = (high << 7) | (low >>> 25);
    low = (low << 7) | (byte >> 1);
    more = byte & 1;
  }
  if (more === 1) return readExact(reader, invert);
  double.setInt32(0, high);
  double.setInt32(4, low);
  return invert === 0 ? double.getFloat64(0) : -double.getFloat64(0);
}

function readExact(reader: ByteReader, invert: number): bigint | Decimal {
  const read = (): number => (reader.byte() ^ invert) >> 1;
  const point = ((read() << 14) | (read() << 7) | read()) - EXPONENT_BIAS;
  let digits = '';
  let group = read();
  for (; group >= Group.zero; group = read()) digits += group - Group.zero;
  const sign = invert === 0 ? '' : '-';
  if (group === Group.bigint) return BigInt(digits && sign + digits.padEnd(point, '0'));
  return new Decimal(digits ? sign + spelt(digits, point) : '0');
}

/** The text of 0.DIGITS times ten to the power of `point`. */
function spelt(digits: string, point: number): string {
  if (Math.abs(point) > LONGEST_PADDING) return `${digits}e${point - digits.length}`;
  if (point <= 0) return `0.${'0'.repeat(-point)}${digits}`;
  return point < digits.length ? `${digits.slice(0, point)}.${digits.slice(point)}` : digits.padEnd(point, '0');
}
