import { bigPowerOfTen, decimalValue, rescaled, type Scaled } from '../../columns/decimal.ts';
import type { ReadSortKey } from '../../model/combiner.ts';
import type { Decimal } from '../../model/data.ts';

type Exact = number | Decimal;

function scaledOf(number: Exact): Scaled {
  if (Number.isSafeInteger(number)) return { units: number as number, scale: 0 };
  const [, digits, fraction = '', exponent = 0] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(
    String(number),
  ) as RegExpExecArray;
  const scale = fraction.length - Number(exponent);
  return { units: rescaled(BigInt(digits + fraction), Math.max(0, -scale)), scale: Math.max(0, scale) };
}

/**
 * Finds a percentile of numbers that come in ascending order, and holds only two of them. Between two numbers it
 * interpolates, as a spreadsheet's PERCENTILE does, with nothing rounded.
 */
export class PercentileFinder {
  /** The percentile lies `fraction` of the way from the number of this rank, counted from 0, to the next. */
  private readonly rank: number;
  private readonly fraction: { units: bigint; scale: number };
  private seen = 0;
  private lower: Exact = 0;
  private upper: Exact = 0;

  /** `count` is how many numbers will come: one or more. */
  constructor(percent: number, count: number) {
    const { units, scale } = scaledOf(percent);
    const position = BigInt(count - 1) * BigInt(units);
    const whole = bigPowerOfTen(scale + 2);
    this.rank = Number(position / whole);
    this.fraction = { units: position % whole, scale: scale + 2 };
  }

  add(read: ReadSortKey, times: number): void {
    const { seen, rank } = this;
    this.seen += times;
    if (seen <= rank && rank < this.seen) this.lower = read() as Exact;
    if (seen <= rank + 1 && rank < this.seen) this.upper = read() as Exact;
  }

  finish(): Exact {
    const { fraction } = this;
    if (fraction.units === 0n || this.lower === this.upper) return this.lower;
    const [lower, upper] = [scaledOf(this.lower), scaledOf(this.upper)];
    const scale = Math.max(lower.scale, upper.scale);
    const [from, to] = [lower, upper].map((end) => BigInt(rescaled(end.units, scale - end.scale)));
    const units = from * bigPowerOfTen(fraction.scale) + (to - from) * fraction.units;
    return decimalValue(Number.isSafeInteger(Number(units)) ? Number(units) : units, scale + fraction.scale);
  }
}
