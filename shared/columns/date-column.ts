import { AdjustableInputError, atPlace, BadRecord, type Place } from '../model/failure.ts';
import type { DateOptions, DateOrder, NumberStyle } from '../model/input-options.ts';
import { formatTime, TimeZone } from './calendar.ts';
import { type BinaryNumbers, NO_LIMBS, NumberColumn } from './number-column.ts';
import { utf8Text } from './string-codec.ts';
import { BATCH_ROWS, type TextColumn } from './text-column.ts';
import {
  HOUR_MS,
  IN_DOUBT,
  isIsoTime,
  MINUTE_MS,
  parseTime,
  parseTimeInDigits,
  startOfDay,
  type WrittenTime,
} from './time.ts';

const [DASH, COLON, SPACE, T, Z, ZERO] = Buffer.from('-: TZ0');
const MOST_CACHED_SPELLINGS = 1 << 13;

/** A date whose day and month could be swapped. It is no bad record, since skipping it would lose a good row. */
export class DateInDoubt extends AdjustableInputError {
  at(place: Place): AdjustableInputError {
    return new AdjustableInputError(atPlace(place, this.message), place);
  }
}

/**
 * The dates in one column of a batch. Readers fill it as they fill a column of numbers, in which each date is a blank.
 * If it `takesNumbers`, a cell may be either.
 */
export class DateColumn extends NumberColumn {
  readonly zone: TimeZone;
  /** For each row that has no number: its instant, or NaN. */
  private readonly instants = new Float64Array(BATCH_ROWS);
  /** For a date that was not written in ISO 8601, what it says. */
  private readonly respelt = new Array<WrittenTime | undefined>(BATCH_ROWS).fill(undefined);
  /** Spellings lately read, in the order `cachedOrder`. Days repeat, and reading one takes a microsecond or two. */
  private readonly cache = new Map<string, WrittenTime>();
  private cachedOrder: DateOrder | undefined;
  /** Decides which kind a cell is first tried as, and so only the speed. */
  private expectsDate: boolean;

  constructor(
    name: string,
    readonly takesNumbers: boolean,
    private readonly options: DateOptions,
  ) {
    super(name);
    this.zone = new TimeZone(options.timeZone);
    this.expectsDate = !takesNumbers;
  }

  /** Milliseconds since 1970, or NaN if the cell has no date. */
  instant(row: number): number {
    return this.scales[row] === NO_LIMBS ? this.instants[row] : Number.NaN;
  }

  /** The date of a row that has one, in ISO 8601. `text` is the same column as it was written. */
  isoText(row: number, text: Pick<TextColumn, 'get'>): string {
    const time = this.respelt[row];
    return time ? formatTime(time) : (text.get(row) as string).trim();
  }

  override value(row: number, numbers: 'get' | 'exact'): unknown {
    return Number.isNaN(this.instant(row)) ? super.value(row, numbers) : new Date(Math.floor(this.instants[row]));
  }

  override canCopy(from: NumberColumn): boolean {
    if (!(from instanceof DateColumn)) return this.takesNumbers;
    return from.options.timeZone === this.options.timeZone && from.takesNumbers === this.takesNumbers;
  }

  override copyRows(from: NumberColumn, rows: readonly number[]): void {
    super.copyRows(from, rows);
    if (!(from instanceof DateColumn)) this.instants.fill(Number.NaN);
    else {
      for (let row = 0; row < rows.length; row++) {
        this.instants[row] = from.instants[rows[row]];
        this.respelt[row] = from.respelt[rows[row]];
      }
    }
  }

  override takeBinary(numbers: BinaryNumbers, from: number, count: number): boolean {
    this.instants.fill(Number.NaN);
    return this.takesNumbers && super.takeBinary(numbers, from, count);
  }

  protected override parsePlain(text: TextColumn, style: NumberStyle, from: number, to: number): number {
    return this.takesNumbers ? super.parsePlain(text, style, from, to) : from;
  }

  protected override parseOther(bytes: Buffer, start: number, end: number, style: NumberStyle): void {
    const row = this.size;
    if (this.expectsDate && this.parseDate(bytes, start, end, style)) return;
    this.instants[row] = Number.NaN;
    try {
      super.parseOther(bytes, start, end, style);
      if (this.exact(row) === null) return;
      this.expectsDate = !this.takesNumbers;
      if (this.takesNumbers) return;
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      if (!this.expectsDate && this.parseDate(bytes, start, end, style)) return;
      if (this.takesNumbers)
        throw new BadRecord(error.message.replace(/is not a number\./, 'is not a number or a date.'));
    }
    const order = this.options.dateOrder ?? style.dateOrder;
    const cell = utf8Text(bytes, start, end);
    const cause = `${this.describe(cell)} is not a date${order ? `, in a column whose date-order is ${order}` : ''}`;
    const ifTotal = /\d/.test(cell) ? '' : ' If its row is a total, set the parameter totals to skip.';
    throw new BadRecord(`${cause}. Mend it or, if it stands for no value, name it in the parameter missing.${ifTotal}`);
  }

  /** Returns whether the cell is a date, and if so sets its row. */
  private parseDate(bytes: Buffer, start: number, end: number, style: NumberStyle): boolean {
    if (start === end) return false;
    const row = this.size;
    let time = plainIsoTime(bytes, start, end);
    this.respelt[row] = undefined;
    if (!time) {
      const text = utf8Text(bytes, start, end).trim();
      time = this.read(text, this.options.dateOrder ?? style.dateOrder);
      if (!time) return false;
      if (!isIsoTime(text)) this.respelt[row] = time;
    }
    this.instants[row] = this.zone.instantOf(time);
    this.scales[row] = NO_LIMBS;
    this.others[row] = null;
    this.expectsDate = true;
    return true;
  }

  private read(text: string, order: DateOrder | undefined): WrittenTime | undefined {
    if (order !== this.cachedOrder || this.cache.size === MOST_CACHED_SPELLINGS) this.cache.clear();
    this.cachedOrder = order;
    const time =
      this.cache.get(text) ?? (this.takesNumbers ? undefined : parseTimeInDigits(text)) ?? parseTime(text, order);
    if (time === IN_DOUBT) {
      const remedy = 'Set the parameter date-order to dmy if the day comes first, mdy if the month does, or ymd';
      throw new DateInDoubt(`${this.describe(text)} could be more than one date. ${remedy}.`);
    }
    if (time) this.cache.set(text, time);
    return time;
  }

  private describe(text: string): string {
    return `"${text.slice(0, 60)}" in the column "${this.name}"`;
  }
}

/** Reads 2025-03-04, 2025-03-04 05:06:07 and 2025-03-04T05:06:07.089Z without making a string, ten times as fast. */
function plainIsoTime(bytes: Buffer, start: number, end: number): WrittenTime | undefined {
  const isUtc = bytes[end - 1] === Z;
  const length = end - start - Number(isUtc);
  const hasClock = length === 19 || (length === 23 && bytes[start + 19] === 0x2e);
  if (!(hasClock || (length === 10 && !isUtc)) || bytes[start + 4] !== DASH || bytes[start + 7] !== DASH)
    return undefined;
  let local = startOfDay(digitsAt(bytes, start, 4), digitsAt(bytes, start + 5, 2), digitsAt(bytes, start + 8, 2));
  if (hasClock) {
    const isSeparated = bytes[start + 10] === T || bytes[start + 10] === SPACE;
    if (!isSeparated || bytes[start + 13] !== COLON || bytes[start + 16] !== COLON) return undefined;
    const hour = digitsAt(bytes, start + 11, 2);
    const minute = digitsAt(bytes, start + 14, 2);
    const second = digitsAt(bytes, start + 17, 2);
    if (hour > 23 || minute > 59 || second > 59) return undefined;
    local += hour * HOUR_MS + minute * MINUTE_MS + second * 1000 + (length === 23 ? digitsAt(bytes, start + 20, 3) : 0);
  }
  return Number.isNaN(local) ? undefined : { local, offset: isUtc ? 0 : undefined, hasClock };
}

function digitsAt(bytes: Buffer, start: number, count: number): number {
  let value = 0;
  for (let at = start; at < start + count; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >>> 0 > 9) return Number.NaN;
    value = value * 10 + digit;
  }
  return value;
}
