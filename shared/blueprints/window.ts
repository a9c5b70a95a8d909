import { BadRecord } from '../engine/failure.ts';
import { parseParam } from './params.ts';
import { quote } from './problems.ts';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[-+]\d\d:?\d\d)?)?$/i;

/**
 * The start of the tumbling window that holds `time`, as ISO text in UTC, to use in a key.
 *
 * `time` is a date, milliseconds since 1970, or ISO text; anything else is a `BadRecord`. Text with no zone is UTC,
 * so that a worker's own zone cannot matter. `width` is milliseconds, or text like `5m`.
 */
export function windowOf(time: Date | number | string, width: number | string): string {
  const widthMs = parseParam('a window', { type: 'duration', description: 'Width', min: 1 }, width) as number;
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

function parseTime(text: string): number {
  const [, day = '', clock = '00:00', zone = 'Z'] = ISO_TIME.exec(text.trim()) ?? [];
  // Date.parse would roll 30 February over into March.
  const dayExists = new Date(day).getUTCDate() === Number(day.slice(-2));
  return dayExists ? Date.parse(`${day}T${clock}${zone}`) : Number.NaN;
}
