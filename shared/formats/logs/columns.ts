import { parseIsoTime } from '../../columns/time.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Field } from './log-formats.ts';
import type { Fields } from './parse.ts';

/** The method, and then the path up to any query or the protocol. */
const REQUEST = /^[A-Z-]+ (.[^? ]*.*?)(?:\?| HTTP\/[\d.]+$|$)/;
const REQUEST_PARTS = /^([A-Z-]+) [^?]+?(?:\?(.*?))?(?: (HTTP\/[\d.]+))?$/;
const APACHE_TIME = /^(\d\d)\/(\w{3})\/(\d{4}):(\d\d:\d\d):\d\d ([-+]\d{4})$/;
const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];

/** Reads the times of a log into UTC. Lines come in order of time, so most have the minute of the one before. */
export class Clock {
  hour = '';
  private written = '';
  private minute = '';
  /** How the latest time was written, up to its minute and from its zone on. */
  private start = '';
  private zone = '';

  get time(): string {
    return `${this.minute}${this.written.slice(this.start.length, this.start.length + 3) || ':00'}Z`;
  }

  /** Throws `BadRecord` if the request has no valid time. */
  set(fields: Fields): void {
    const date = fields('date');
    const time = fields('time') ?? '';
    const written = date ? `${date}T${time}` : time[2] !== '/' && /^\d{10}/.test(time) ? fromEpoch(time) : time;
    const { start, zone } = this;
    // Comparing slices is quicker than `startsWith` and `endsWith`.
    const isSameMinute =
      written.length === this.written.length &&
      written.slice(0, start.length) === start &&
      written.slice(written.length - zone.length) === zone;
    if (!isSameMinute || start === '') this.parse(written);
    this.written = written;
  }

  private parse(written: string): void {
    const [isApache, day, month, year, clock, zone] = APACHE_TIME.exec(written) ?? [];
    const number = String(MONTHS.indexOf(month) + 1).padStart(2, '0');
    const time = parseIsoTime(isApache ? `${year}-${number}-${day}T${clock}${zone}` : written);
    if (Number.isNaN(time)) throw new BadRecord(`"${written}" is not a time.`);
    this.minute = new Date(time).toISOString().slice(0, 16);
    this.hour = `${this.minute.slice(0, 13)}:00:00Z`;
    this.start = written.slice(0, isApache ? 17 : 16);
    this.zone = written.slice(-6).replace(/^[^-+Z]*/, '');
  }
}

/** Takes seconds since 1970, or milliseconds. */
const fromEpoch = (time: string): string => new Date(Number(time) * (/^\d{13}/.test(time) ? 1 : 1000)).toJSON() ?? time;

const unescaped = (text: string): string =>
  text.includes('\\') ? text.replace(/\\(["\\])|\\x(22|5C)/g, (_, plain, hex) => plain ?? decodeURI(`%${hex}`)) : text;

/** Logs write a dash for a value that is missing. */
function present(text: string | undefined): string | null {
  const value = text?.trim();
  return value && value !== '-' ? unescaped(value) : null;
}

const plain =
  (field: Field) =>
  (fields: Fields): string | null =>
    present(fields(field));

const requestPart = (fields: Fields, group: number): string | undefined =>
  REQUEST_PARTS.exec(fields('request') ?? '')?.[group];

/** A request that is not HTTP at all, as scanners send, has the path `-`. */
function pathOf(fields: Fields): string {
  const request = fields('request');
  const path = request === undefined ? undefined : REQUEST.exec(request)?.[1];
  return unescaped(path ?? ((fields('target') ?? (request?.[0] === '/' ? request : '')).split('?', 1)[0] || '-'));
}

function secondsOf(fields: Fields): string | null {
  const milliseconds = present(fields('milliseconds'));
  // IIS gives whole milliseconds, and CloudFront gives seconds with a fraction under the same name.
  if (milliseconds === null || milliseconds.includes('.')) return milliseconds ?? present(fields('seconds'));
  return String(Number(milliseconds) / 1000);
}

/** The columns of a log, whatever its format. */
export const COLUMNS: Record<string, (fields: Fields, clock: Clock) => string | null> = {
  time: (_, clock) => clock.time,
  hour: (_, clock) => clock.hour,
  client: plain('client'),
  user: plain('user'),
  host: plain('host'),
  method: (fields) => present(fields('method') ?? requestPart(fields, 1)),
  path: pathOf,
  query: (fields) => present(fields('query') ?? requestPart(fields, 2) ?? /\?(.*)/.exec(fields('target') ?? '')?.[1]),
  protocol: (fields) => present(fields('protocol') ?? requestPart(fields, 3)),
  status: (fields) => fields('status') ?? '-',
  bytes(fields) {
    const bytes = fields('bytes');
    return bytes && bytes !== '-' ? bytes : '0';
  },
  referrer: plain('referrer'),
  agent: plain('agent'),
  seconds: secondsOf,
};

/** The columns that a `LogParser` finds even when it is brief. */
export const BRIEF_COLUMNS = ['time', 'hour', 'method', 'path', 'query', 'protocol', 'status', 'bytes'];
