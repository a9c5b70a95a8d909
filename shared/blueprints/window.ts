import { TimeZone } from '../columns/calendar.ts';
import { isIsoTime, parseTime } from '../columns/time.ts';
import { BadRecord } from '../model/failure.ts';
import { quote } from '../platform/validation/problems.ts';
import { parseParam } from './params.ts';

const UTC = new TimeZone();
/** As milliseconds these would be January 1970 to March 1973. As seconds they are 1973 to the year 5138. */
const LIKELY_SECONDS = { from: 1e8, to: 1e11 };
/** As milliseconds this would be the year 5138. */
const LIKELY_MICROSECONDS = 1e14;

/**
 * The start of the tumbling window that holds `time`, as ISO text in UTC, to use in a key.
 *
 * `time` is a date, milliseconds since 1970, or ISO text; anything else is a `BadRecord`. Text with no zone is UTC,
 * so that a worker's own zone cannot matter. A number that looks like seconds or microseconds is a `BadRecord` too.
 * `width` is milliseconds, or text like `5m`.
 */
export function windowOf(time: Date | number | string, width: number | string): string {
  const widthMs = parseParam('a window', { type: 'duration', description: 'Width', min: 1 }, width) as number;
  const start = new Date(Math.floor(instantOf(time, UTC) / widthMs) * widthMs);
  // Every window of one width is written alike, so that they sort as text.
  return widthMs % 1000 === 0 ? start.toISOString().replace('.000Z', 'Z') : start.toISOString();
}

/** Reads a record's time as `windowOf` does. Text that names no zone is in the one given. */
export function instantOf(time: unknown, zone: TimeZone): number {
  if (typeof time === 'number') assertMilliseconds(time);
  const written = typeof time === 'string' && isIsoTime(time.trim()) ? parseTime(time) : undefined;
  const given = typeof time === 'number' || time instanceof Date ? Number(time) : Number.NaN;
  const instant = typeof written === 'object' ? zone.instantOf(written) : given;
  if (Number.isNaN(new Date(instant).getTime()))
    throw new BadRecord(`${quote(time)} is not a time like 2024-05-01T12:30:00Z.`);
  return instant;
}

function assertMilliseconds(time: number): void {
  const size = Math.abs(time);
  if (size >= LIKELY_SECONDS.from && size < LIKELY_SECONDS.to) {
    throw new BadRecord(
      `${time} looks like seconds since 1970, but a window takes milliseconds. ` +
        'Pass new Date(time * 1000), or new Date(time) if it is milliseconds.',
    );
  }
  if (size >= LIKELY_MICROSECONDS && Number.isFinite(size)) {
    throw new BadRecord(`${time} looks like microseconds or nanoseconds since 1970. Give a window milliseconds.`);
  }
}
