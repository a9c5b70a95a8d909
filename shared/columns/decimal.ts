import { Decimal } from '../model/data.ts';
import { type ExactSum, toBigInt } from '../platform/exact-sum.ts';

/** The number `units` / 10 ** `scale`, where `units` is a safe integer or a bigint. */
export interface Scaled {
  units: number | bigint;
  scale: number;
}

/** A double holds any integer of this many digits. */
export const SAFE_DIGITS = 15;
/** The powers of ten that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

const bigPowersOfTen: bigint[] = [];

export function bigPowerOfTen(exponent: number): bigint {
  bigPowersOfTen[exponent] ??= 10n ** BigInt(exponent);
  return bigPowersOfTen[exponent];
}

/** Multiplies a whole number by 10 ** `places`. */
export function rescaled<Units extends ExactSum>(units: Units, places: number): NoInfer<Units> | Scaled['units'] {
  if (places === 0) return units;
  if (typeof units === 'number' && Number.isSafeInteger(units * POWERS_OF_TEN[places]))
    return units * POWERS_OF_TEN[places];
  return toBigInt(units) * bigPowerOfTen(places);
}

/** Gives a number if that prints as the exact value, and else a `Decimal`. */
export function decimalValue(units: ExactSum, scale: number): number | Decimal {
  if (typeof units === 'number' && Math.abs(units) < POWERS_OF_TEN[SAFE_DIGITS] && scale < POWERS_OF_TEN.length)
    return units / POWERS_OF_TEN[scale];
  const whole = toBigInt(units);
  const digits = String(whole < 0 ? -whole : whole).padStart(scale + 1, '0');
  const point = digits.length - scale;
  const text = `${whole < 0 ? '-' : ''}${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, '');
  const nearest = Number(text);
  const significant = (written: string): string => written.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '');
  return Number.isFinite(nearest) && significant(String(nearest)) === significant(text) ? nearest : new Decimal(text);
}

/** Far more digits than a double has, so that rounding them gives the double nearest to the quotient. */
const QUOTIENT_PLACES = 60;

/** Gives the double nearest to the quotient, or a `Decimal` if the quotient is too large for one. */
export function decimalQuotient(units: ExactSum, scale: number, count: number): number | Decimal {
  const divisor = rescaled(count, scale);
  if (typeof units === 'number' && typeof divisor === 'number') return units / divisor;
  const text = `${toBigInt(rescaled(units, QUOTIENT_PLACES)) / BigInt(count)}e-${scale + QUOTIENT_PLACES}`;
  return Number.isFinite(Number(text)) ? Number(text) : new Decimal(text);
}
