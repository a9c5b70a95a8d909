import type { BatchBuilder } from '../../columns/column-batch.ts';
import type { TextColumn } from '../../columns/text-column.ts';
import { parseIsoTime } from '../../columns/time.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk, NumberStyle } from '../../model/input-options.ts';
import type { BatchReader, Format } from '../format.ts';
import { lines } from '../text/formats.ts';
import { LineReader } from '../text/records.ts';

/** The client (after any virtual host), two names, the time, the request, the status and the size. More may follow. */
const ENTRY =
  /^\S+ \S+ [^[]*\[(\d\d\/\w{3}\/\d{4}:\d\d:\d\d):\d\d ([-+]\d{4})\] "([^"\\]*(?:\\.[^"\\]*)*)" (\d{3}) (\d{1,15}|-)(?:\s|$)/;
/** The method, and then the path up to any query or the protocol. */
const REQUEST = /^[A-Z-]+ (.[^? ]*.*?)(?:\?| HTTP\/[\d.]+$|$)/;
const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
const HOUR_MS = 3_600_000;

const COLUMNS = ['hour', 'path', 'status', 'bytes'] as const;

type Entry = Record<(typeof COLUMNS)[number], string>;

/** A web server's log in the common or the combined format, as a table. */
export const accessLog: Format = {
  ...lines,
  readRecords: (chunk) => new EntryReader(chunk),
  batchReader: (batch) => new EntryBatchReader(batch),
};

class EntryReader extends LineReader {
  /** Lines come in order of time, so most have the hour of the one before. */
  private latest = { minute: '', zone: '', hour: '' };

  override next(): boolean {
    while (super.next()) {
      const match = ENTRY.exec(this.text());
      if (!match && this.text().trim() === '') continue;
      if (!match) throw new BadRecord('The line is not in the common or the combined log format.');
      const [, minute, zone, request, status, size] = match;
      if (minute !== this.latest.minute || zone !== this.latest.zone)
        this.latest = { minute, zone, hour: hourOf(minute, zone) };
      this.record = {
        hour: this.latest.hour,
        path: pathOf(request),
        status,
        bytes: size === '-' ? '0' : size,
      } satisfies Entry;
      return true;
    }
    return false;
  }
}

class EntryBatchReader implements BatchReader {
  private entries!: EntryReader;
  private readonly styles: NumberStyle[];
  /** The batch's column for each of `COLUMNS`, if it is wanted. */
  private readonly columns: (TextColumn | undefined)[];

  constructor(private readonly batch: BatchBuilder) {
    const unknown = batch.names.find((name) => !(COLUMNS as readonly string[]).includes(name));
    if (unknown) throw new Error(`There is no column "${unknown}". The columns are ${COLUMNS.join(', ')}.`);
    this.columns = COLUMNS.map((name) => batch.texts[batch.names.indexOf(name)]);
    batch.isPresent.fill(1);
    this.styles = batch.names.map(() => ({ decimal: 'point' }));
  }

  get line(): number {
    return this.entries.line;
  }

  open(chunk: Chunk): void {
    this.entries = new EntryReader(chunk);
  }

  fill(): boolean {
    const { batch, entries } = this;
    const [hour, path, status, bytes] = this.columns;
    while (entries.next()) {
      const entry = entries.record as Entry;
      hour?.setText(batch.size, entry.hour);
      path?.setText(batch.size, entry.path);
      status?.setText(batch.size, entry.status);
      bytes?.setText(batch.size, entry.bytes);
      if (!batch.endRow(entries.line, this.styles)) return true;
    }
    return false;
  }

  text(): string {
    return this.entries.text();
  }
}

/** Takes a minute like 04/Mar/2024:06:05 to the start of its hour in UTC. */
function hourOf(minute: string, zone: string): string {
  const month = String(MONTHS.indexOf(minute.slice(3, 6)) + 1).padStart(2, '0');
  const time = parseIsoTime(`${minute.slice(7, 11)}-${month}-${minute.slice(0, 2)}T${minute.slice(12)}${zone}`);
  if (Number.isNaN(time)) throw new BadRecord(`"${minute} ${zone}" is not a time.`);
  return new Date(Math.floor(time / HOUR_MS) * HOUR_MS).toISOString().replace('.000Z', 'Z');
}

/** A request that is not HTTP at all, as scanners send, has the path `-`. */
function pathOf(request: string): string {
  const path = REQUEST.exec(request)?.[1] ?? '-';
  return path.includes('\\')
    ? path.replace(/\\(["\\])|\\x(22|5C)/g, (_, plain, hex) => plain ?? decodeURI(`%${hex}`))
    : path;
}
