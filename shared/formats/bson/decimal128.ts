import { BsonValue, Decimal } from '../../model/data.ts';

const EXPONENT_BIAS = 6176;
const COEFFICIENT_BITS = 113n;
const MOST_DIGITS = 34;

/** Reads an IEEE 754 decimal of 16 bytes, and spells it as BSON's specification does, so 1.50 keeps its zero. */
export function readDecimal128(bytes: Buffer, at: number): Decimal | BsonValue {
  const top = bytes[at + 15];
  const sign = top >= 0x80 ? '-' : '';
  if ((top & 0x78) === 0x78) return new BsonValue(`{"$numberDecimal":"${top & 0x04 ? 'NaN' : `${sign}Infinity`}"}`);
  // Every coefficient in this second layout is too large to be valid, and counts as zero.
  const isShifted = (top & 0x60) === 0x60;
  const bits = (bytes.readBigUInt64LE(at + 8) << 64n) | bytes.readBigUInt64LE(at);
  const exponent = Number((bits >> (isShifted ? COEFFICIENT_BITS - 2n : COEFFICIENT_BITS)) & 0x3fffn) - EXPONENT_BIAS;
  const coefficient = String(BigInt.asUintN(Number(COEFFICIENT_BITS), bits));
  return new Decimal(sign + spelt(isShifted || coefficient.length > MOST_DIGITS ? '0' : coefficient, exponent));
}

function spelt(digits: string, exponent: number): string {
  const leading = exponent + digits.length - 1;
  if (exponent > 0 || leading < -6) return `${digits.replace(/^(.)(?=.)/, '$1.')}E${leading < 0 ? '' : '+'}${leading}`;
  if (exponent === 0) return digits;
  const padded = digits.padStart(1 - exponent, '0');
  return `${padded.slice(0, exponent)}.${padded.slice(exponent)}`;
}
