import type { ByteWriter } from './bytes.ts';

const [MINUS, POINT, ZERO] = Buffer.from('-.0');
const MILLION = 1e6;

/**
 * Writes what `String` would. Counts and amounts skip it, as it is slow. No two decimals of up to 15
 * digits share a double, so one that gives the number back is its shortest.
 */
export function writeNumberText(out: ByteWriter, value: number): void {
  const size = Math.abs(value);
  const millionths = Math.round(size * MILLION);
  if (size >= 1e9 || millionths / MILLION !== size) {
    out.utf8(String(value));
    return;
  }
  if (value < 0) out.byte(MINUS);
  const whole = size | 0;
  writeDigits(out, whole);
  if (whole === size) return;
  // A leading 1 keeps the zeros that start the fraction, and then gives way to the point.
  const point = out.length;
  writeDigits(out, (millionths - whole * MILLION + MILLION) | 0);
  out.bytes[point] = POINT;
  while (out.bytes[out.length - 1] === ZERO) out.length--;
}

function writeDigits(out: ByteWriter, whole: number): void {
  const bytes = out.reserve(10);
  let at = out.length;
  for (let power = 10; power <= whole; power *= 10) at++;
  out.length = at + 1;
  let rest = whole;
  for (; rest >= 10; rest = (rest / 10) | 0) bytes[at--] = ZERO + (rest % 10);
  bytes[at] = ZERO + rest;
}
