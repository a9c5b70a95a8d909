import { bigPowerOfTen, Decimal, type Exact, max, min, POWERS_OF_TEN } from '../index.ts';

type Units = Exact['units'];

/**
 * What is known of some numbers, with nothing rounded. `sum`, `min` and `max` are in units of 10 ** -`scale`. The last two
 * mean nothing unless one of them was asked for.
 */
export type Stats = [count: number, scale: number, sum: Units, min: Units, max: Units];

function shifted(units: Units, places: number): Units {
  if (places === 0) return units;
  if (typeof units === 'number' && Number.isSafeInteger(units * POWERS_OF_TEN[places]))
    return units * POWERS_OF_TEN[places];
  return BigInt(units) * bigPowerOfTen(places);
}

function added(a: Units, b: Units): Units {
  return typeof a === 'number' && typeof b === 'number' && Number.isSafeInteger(a + b) ? a + b : BigInt(a) + BigInt(b);
}

export const statsOf = ({ units, scale }: Exact): Stats => [1, scale, units, units, units];

/** `null` stands for no numbers. */
export function mergeStats(a: Stats | null, b: Stats | null): Stats | null {
  if (!a || !b) return a ?? b;
  const scale = Math.max(a[1], b[1]);
  const [aMin, bMin] = [shifted(a[3], scale - a[1]), shifted(b[3], scale - b[1])];
  const [aMax, bMax] = [shifted(a[4], scale - a[1]), shifted(b[4], scale - b[1])];
  const sum = added(shifted(a[2], scale - a[1]), shifted(b[2], scale - b[1]));
  return [a[0] + b[0], scale, sum, min(aMin, bMin), max(aMax, bMax)];
}

/** A number if that prints as the exact value, and else a `Decimal`. */
function exactly(units: Units, scale: number): number | Decimal {
  if (typeof units === 'number' && Math.abs(units) < 1e15 && scale < POWERS_OF_TEN.length)
    return units / POWERS_OF_TEN[scale];
  const digits = String(units < 0 ? -units : units).padStart(scale + 1, '0');
  const point = digits.length - scale;
  const text = `${units < 0 ? '-' : ''}${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, '');
  const nearest = Number(text);
  const significant = (written: string): string => written.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '');
  return Number.isFinite(nearest) && significant(String(nearest)) === significant(text) ? nearest : new Decimal(text);
}

/** Far more digits than a double has, so that rounding them gives the double nearest to the quotient. */
const QUOTIENT_PLACES = 60;

function mean([count, scale, sum]: Stats): number | Decimal {
  const divisor = shifted(count, scale);
  if (typeof sum === 'number' && typeof divisor === 'number') return sum / divisor;
  const text = `${BigInt(shifted(sum, QUOTIENT_PLACES)) / BigInt(count)}e-${scale + QUOTIENT_PLACES}`;
  return Number.isFinite(Number(text)) ? Number(text) : new Decimal(text);
}

/** In the order of a result's columns. */
export const MEASURES = {
  sum: ([, scale, sum]) => exactly(sum, scale),
  min: ([, scale, , least]) => exactly(least, scale),
  max: ([, scale, , , greatest]) => exactly(greatest, scale),
  mean,
} satisfies Record<string, (stats: Stats) => number | Decimal>;
