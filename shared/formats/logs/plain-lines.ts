// A fast path for plain lines of the common and combined formats, which makes no string and copies no cell. `LogParser`
// defines the formats, and reads every other line, as well as the first of each hour.
//
// This special case stays because it was measured on an input that it was not written for. It halves the CPU time of
// `access-log` on a log with host names, long user agents, dashes for sizes and times that are a little out of order.
import type { TextColumn } from '../../columns/text-column.ts';

const bytesLike = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));

const NAME = bytesLike(/[\w.:@-]/);
const METHOD = bytesLike(/[A-Z]/);
/** These two are printable ASCII with no quote and no backslash. A path also ends at a question mark. */
const QUERY = bytesLike(/[!#-[\]-~]/);
const PATH = bytesLike(/[!#->@-[\]-~]/);
const VERSION = bytesLike(/[\d.]/);
const DIGIT = bytesLike(/\d/);
const AFTER_SIZE = bytesLike(/[ \r\n]/);

const [SPACE, DASH, COLON, QUESTION_MARK, SIX] = Buffer.from(' -:?6');

/** Up to four characters as a big-endian number. */
const packed = (text: string): number => Buffer.from(text).readIntBE(0, text.length);
const [NO_IDENTITY, TIME_START, TIME_END, PATH_START] = [' - ', ' [', '] "', ' /'].map(packed);
const [PROTOCOL_START, PROTOCOL_REST, REQUEST_END, ZEROS] = [' HTT', 'P/', '" ', '00'].map(packed);

/** Places in `04/Mar/2024:00:00:00 +0000] "`, which reaches from the time to the request. */
const [MINUTE_AT, SECOND_AT, ZONE_AT, TIME_END_AT, METHOD_AT] = [15, 18, 21, 26, 29];
const STATUS_DIGITS = 3;
const MOST_SIZE_DIGITS = 15;

/** Where the bytes of one kind end, from `start` on. */
function runEnd(view: DataView, start: number, kind: Uint8Array): number {
  let at = start | 0;
  while (kind[view.getUint8(at)] === 1) at = (at + 1) | 0;
  return at;
}

/** Whether a minute or a second stands here, after its colon. */
const isSixtieth = (view: DataView, at: number): boolean =>
  view.getUint8(at - 1) === COLON &&
  view.getUint8(at) < SIX &&
  (DIGIT[view.getUint8(at)] & DIGIT[view.getUint8(at + 1)]) === 1;

/** The columns that it can fill. */
export const PLAIN_COLUMNS = ['hour', 'method', 'path', 'status', 'bytes'];

export class PlainLines {
  /** Where the size ends in the line that `match` last took. The other positions are of that line too. */
  sizeEnd = 0;
  private timeAt = 0;
  private methodEnd = 0;
  private pathEnd = 0;
  private statusAt = 0;
  /** The hour in UTC of the time that is written at `hourAt`, if that is not -1. */
  private hour = '';
  private hourAt = -1;
  /** The row of the batch whose cell has that hour, or -1. */
  private hourRow = -1;

  /** `view` is that of `BatchBuilder.hold`. `cells` are in the order of `PLAIN_COLUMNS`, and left out if they are not wanted. */
  constructor(
    private readonly view: DataView,
    private readonly cells: readonly (TextColumn | undefined)[],
  ) {}

  startBatch(): void {
    this.hourRow = -1;
  }

  /** Whether the line that starts here is plain, if `LogParser` accepts its hour and its zone. */
  match(start: number): boolean {
    const { view } = this;
    const clientEnd = runEnd(view, start, NAME);
    if (clientEnd === start || view.getInt32(clientEnd) >> 8 !== NO_IDENTITY) return false;
    const userEnd = runEnd(view, clientEnd + 3, NAME);
    if (userEnd === clientEnd + 3 || view.getInt16(userEnd) !== TIME_START) return false;
    const timeAt = userEnd + 2;
    this.timeAt = timeAt;
    return (
      timeAt + METHOD_AT < view.byteLength &&
      isSixtieth(view, timeAt + MINUTE_AT) &&
      isSixtieth(view, timeAt + SECOND_AT) &&
      view.getUint8(timeAt + ZONE_AT - 1) === SPACE &&
      view.getInt32(timeAt + TIME_END_AT) >> 8 === TIME_END &&
      this.matchRequest(timeAt + METHOD_AT)
    );
  }

  /** Whether the line's time is written as the known one is, up to its hour. In a zone such as +0530 the minute counts too. */
  get hasKnownHour(): boolean {
    const { view, timeAt: at, hourAt: known } = this;
    if (known < 0) return false;
    const differing = (offset: number): number => view.getInt32(at + offset) ^ view.getInt32(known + offset);
    const minutes = view.getInt16(at + ZONE_AT + 3) === ZEROS ? 0 : differing(MINUTE_AT - 1);
    const hours = differing(0) | differing(4) | differing(8) | differing(11);
    return (hours | minutes | differing(ZONE_AT) | differing(ZONE_AT + 1)) === 0;
  }

  /** Notes the hour of the line. */
  setHour(hour: string): void {
    this.hour = hour;
    this.hourAt = this.timeAt;
    this.hourRow = -1;
  }

  /** Gives a row the line's cells. */
  setCells(row: number): void {
    const { cells, methodEnd, statusAt } = this;
    const sizeAt = statusAt + STATUS_DIGITS + 1;
    if (cells[0]) this.setHourCell(cells[0], row);
    cells[1]?.setRange(row, this.timeAt + METHOD_AT, methodEnd);
    cells[2]?.setRange(row, methodEnd + 1, this.pathEnd);
    cells[3]?.setRange(row, statusAt, statusAt + STATUS_DIGITS);
    if (this.view.getUint8(sizeAt) === DASH) cells[4]?.setText(row, '0');
    else cells[4]?.setRange(row, sizeAt, this.sizeEnd);
  }

  private setHourCell(column: TextColumn, row: number): void {
    const { hourRow } = this;
    if (hourRow < 0) column.setText(row, this.hour);
    else column.setRange(row, column.starts[hourRow], column.ends[hourRow]);
    this.hourRow = row;
  }

  /** Takes the like of `GET /path?query HTTP/1.1" 200 512`. */
  private matchRequest(start: number): boolean {
    const { view } = this;
    const methodEnd = runEnd(view, start, METHOD);
    if (methodEnd === start || view.getInt16(methodEnd) !== PATH_START) return false;
    const pathEnd = runEnd(view, methodEnd + 2, PATH);
    const targetEnd = view.getUint8(pathEnd) === QUESTION_MARK ? runEnd(view, pathEnd, QUERY) : pathEnd;
    if (view.getInt32(targetEnd) !== PROTOCOL_START || view.getInt16(targetEnd + 4) !== PROTOCOL_REST) return false;
    const requestEnd = runEnd(view, targetEnd + 6, VERSION);
    if (requestEnd === targetEnd + 6 || view.getInt16(requestEnd) !== REQUEST_END) return false;
    const statusAt = requestEnd + 2;
    const statusEnd = runEnd(view, statusAt, DIGIT);
    if (statusEnd !== statusAt + STATUS_DIGITS || view.getUint8(statusEnd) !== SPACE) return false;
    const sizeAt = statusEnd + 1;
    const sizeEnd = view.getUint8(sizeAt) === DASH ? sizeAt + 1 : runEnd(view, sizeAt, DIGIT);
    this.methodEnd = methodEnd;
    this.pathEnd = pathEnd;
    this.statusAt = statusAt;
    this.sizeEnd = sizeEnd;
    return sizeEnd > sizeAt && sizeEnd - sizeAt <= MOST_SIZE_DIGITS && AFTER_SIZE[view.getUint8(sizeEnd)] === 1;
  }
}
