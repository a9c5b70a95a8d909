// A fast path for plain lines of the common and combined formats, which makes no string. `LogParser` defines the formats,
// and reads every other line, as well as the first of each hour.
import { ByteWriter } from '../../columns/bytes.ts';
import type { TextColumn } from '../../columns/text-column.ts';

/** A line in three parts, which end with the time, the path and the size. The ends give the places of all the fields. */
const TO_TIME = /[\w.:]+ - [\w.@-]+ \[\d\d\/\w{3}\/\d{4}:\d\d:[0-5]\d:\d\d [-+]\d{4}\] "/y;
const TO_PATH = /[A-Z]+ \/[!#->@-[\]-~]*/y;
const TO_SIZE = /(?:\?[!#-[\]-~]*)? HTTP\/[\d.]+" \d{3} \d{1,15}(?=[ \r\n]|$)/y;

/** From the start of the time to the start of the request. */
const TIME_BYTES = '04/Mar/2024:00:00:00 +0000] "'.length;
const ZONE_AT = 21;
const SPACE = 0x20;
const ZEROS = 0x3030;

/** The columns that it can fill. */
export const PLAIN_COLUMNS = ['hour', 'method', 'path', 'status', 'bytes'];

export class PlainLines {
  /** The chunk, with a character for each byte. */
  text = '';
  /** A copy of the chunk that can be read a word at a time. */
  private readonly source = new ByteWriter();
  /** The hour in UTC of the time that is written at `hourAt`, if that is not -1. */
  private readonly hour = new ByteWriter();
  private hourAt = -1;
  /** Where the time, the path's end and the size's end are in the line that `match` last took. */
  private timeAt = 0;
  private pathEnd = 0;
  private sizeEnd = 0;

  open(bytes: Buffer): void {
    this.text = bytes.toString('latin1');
    this.source.length = 0;
    this.source.reserve(bytes.length).set(bytes);
    this.hourAt = -1;
  }

  /** Whether the line that starts here is plain. */
  match(start: number): boolean {
    const { text } = this;
    TO_TIME.lastIndex = start;
    if (!TO_TIME.test(text)) return false;
    this.timeAt = TO_TIME.lastIndex - TIME_BYTES;
    TO_PATH.lastIndex = TO_TIME.lastIndex;
    if (!TO_PATH.test(text)) return false;
    this.pathEnd = TO_PATH.lastIndex;
    TO_SIZE.lastIndex = this.pathEnd;
    if (!TO_SIZE.test(text)) return false;
    this.sizeEnd = TO_SIZE.lastIndex;
    return true;
  }

  /** Whether the line's time is written as the known one is, up to its hour. In a zone such as +0530 the minute counts too. */
  get hasKnownHour(): boolean {
    const { view } = this.source;
    const { timeAt: at, hourAt: known } = this;
    if (known < 0) return false;
    const differing = (offset: number): number => view.getInt32(at + offset) ^ view.getInt32(known + offset);
    const minutes = view.getUint16(at + ZONE_AT + 3) === ZEROS ? 0 : differing(14);
    return (
      (differing(0) |
        differing(4) |
        differing(8) |
        differing(11) |
        differing(ZONE_AT) |
        differing(ZONE_AT + 1) |
        minutes) ===
      0
    );
  }

  /** Notes the hour of the line. */
  setHour(hour: string): void {
    this.hour.length = 0;
    this.hour.utf8(hour);
    this.hourAt = this.timeAt;
  }

  /** Copies the line's cells. `cells` are in the order of `PLAIN_COLUMNS`, and left out if they are not wanted. */
  copyTo(cells: readonly (TextColumn | undefined)[], row: number): void {
    const { bytes, view } = this.source;
    const { pathEnd, sizeEnd, hour } = this;
    const methodAt = this.timeAt + TIME_BYTES;
    let methodEnd = methodAt + 1;
    while (bytes[methodEnd] !== SPACE) methodEnd++;
    let statusEnd = sizeEnd - 2;
    while (bytes[statusEnd] !== SPACE) statusEnd--;
    cells[0]?.setBytes(row, hour.view, 0, hour.length);
    cells[1]?.setBytes(row, view, methodAt, methodEnd);
    cells[2]?.setBytes(row, view, methodEnd + 1, pathEnd);
    cells[3]?.setBytes(row, view, statusEnd - 3, statusEnd);
    cells[4]?.setBytes(row, view, statusEnd + 1, sizeEnd);
  }
}
