import { BadRecord, type Emit, eachRecord, mapReduce, readRecords, windowOf } from '../index.ts';

/** The client (after any virtual host), two names, the time, the request, the status and the size. More may follow. */
const ENTRY =
  /^\S+ \S+ [^[]*\[(\d\d\/\w{3}\/\d{4}:\d\d:\d\d):\d\d ([-+]\d{4})\] "([^"\\]*(?:\\.[^"\\]*)*)" (\d{3}) (\d{1,15}|-)(?:\s|$)/;
/** The method, and then the path up to any query or the protocol. */
const REQUEST = /^[A-Z-]+ (.+?)(?:\?| HTTP\/[\d.]+$|$)/;
const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
const HOUR_MS = 3_600_000;

/** In the order of the result. Paths come last, since only they can be many. */
const SECTIONS = ['total', 'status', 'hour', 'path'] as const;

type Section = (typeof SECTIONS)[number];
type Traffic = { requests: number; bytes: number };

/** Takes a minute like 04/Mar/2024:06:05 to the start of its hour in UTC. */
function hourOf(minute: string, zone: string): string {
  const month = String(MONTHS.indexOf(minute.slice(3, 6)) + 1).padStart(2, '0');
  return windowOf(`${minute.slice(7, 11)}-${month}-${minute.slice(0, 2)}T${minute.slice(12)}${zone}`, HOUR_MS);
}

/** A request that is not HTTP at all, as scanners send, has the path `-`. */
function pathOf(request: string): string {
  const path = REQUEST.exec(request)?.[1] ?? '-';
  return path.includes('\\')
    ? path.replace(/\\(["\\])|\\x(22|5C)/g, (_, plain, hex) => plain ?? decodeURI(`%${hex}`))
    : path;
}

/** The traffic of one chunk. It lives no longer, since its names are slices that keep the chunk's text alive. */
class Tally {
  readonly sections = SECTIONS.map(() => new Map<string, Traffic>());
  private latest = { minute: '', zone: '', hour: '' };

  add(line: string): void {
    const entry = ENTRY.exec(line);
    if (!entry) {
      if (line.trim() === '') return;
      throw new BadRecord('The line is not in the common or the combined log format.');
    }
    const [, minute, zone, request, status, size] = entry;
    if (minute !== this.latest.minute || zone !== this.latest.zone)
      this.latest = { minute, zone, hour: hourOf(minute, zone) };
    const bytes = size === '-' ? 0 : Number(size);
    ['all', status, this.latest.hour, pathOf(request)].forEach((name, section) => {
      const traffic = this.sections[section].get(name);
      if (traffic) {
        traffic.requests++;
        traffic.bytes += bytes;
      } else this.sections[section].set(name, { requests: 1, bytes });
    });
  }
}

export default mapReduce({
  description: 'Sums up a web server’s log, in common or combined format: requests and bytes by status, hour and path.',
  example: 'tail -f access.log | smelt run access-log --follow',
  scan: (emit: Emit<[Section, string], Traffic>, context) => ({
    scan(chunk) {
      const tally = new Tally();
      const lines = eachRecord(readRecords(chunk, { records: 'lines' }), chunk.file, context, (line) =>
        tally.add(line.text()),
      );
      tally.sections.forEach((names, section) => {
        for (const [name, traffic] of names) emit([SECTIONS[section], name], traffic);
      });
      return lines;
    },
    flush() {},
  }),
  combine: (earlier: Traffic, later: Traffic) => ({
    requests: earlier.requests + later.requests,
    bytes: earlier.bytes + later.bytes,
  }),
  order: ([section], { requests }) => [SECTIONS.indexOf(section), section === 'path' ? -requests : 0],
  columns: { key: ['by', 'name'], fields: ['requests', 'bytes'] },
});
