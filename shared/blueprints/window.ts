import { BadRecord } from '../model/failure.ts';
import { quote } from '../platform/validation/problems.ts';
import { parseParam } from './params.ts';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[-+]\d\d:?\d\d)?)?$/i;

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
  if (typeof time === 'number') assertMilliseconds(time);
  const timeMs =
    typeof time === 'string'
      ? parseTime(time)
      : typeof time === 'number' || time instanceof Date
        ? Number(time)
        : Number.NaN;
  const start = new Date(Math.floor(timeMs / widthMs) * widthMs);
  if (Number.isNaN(start.getTime())) throw new BadRecord(`${quote(time)} is not a time like 2024-05-01T12:30:00Z.`);
  // Every window of one width is written alike, so that they sort as text.
  return widthMs % 1000 === 0 ? start.toISOString().replace('.000Z', 'Z') : start.toISOString();
}

function assertMilliseconds(time: number): void {
  const size = Math.abs(time);
  if (size >= LIKELY_SECONDS.from && size < LIKELY_SECONDS.to) {
    throw new BadRecord(
      `${time} looks like seconds since 1970, but windowOf takes milliseconds. ` +
        'Pass new Date(time * 1000), or new Date(time) if it is milliseconds.',
    );
  }
  if (size >= LIKELY_MICROSECONDS && Number.isFinite(size)) {
    throw new BadRecord(`${time} looks like microseconds or nanoseconds since 1970. Give windowOf milliseconds.`);
  }
}

function parseTime(text: string): number {
  const [, day = '', clock = '00:00', zone = 'Z'] = ISO_TIME.exec(text.trim()) ?? [];
  // Date.parse would roll 30 February over into March.
  const dayExists = new Date(day).getUTCDate() === Number(day.slice(-2));
  return dayExists ? Date.parse(`${day}T${clock}${zone}`) : Number.NaN;
}
