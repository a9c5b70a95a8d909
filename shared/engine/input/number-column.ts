import { BATCH_ROWS, type Fields } from './csv-batches.ts';
import type { NumberStyle } from './format.ts';
import { type Exact, LONGEST_NUMBER, readNumber, SAFE_DIGITS } from './number.ts';

/** The numbers in one column of a batch. It reads the common form, like -12.50, straight from the bytes. */
export class NumberColumn {
  /** Row `r` holds `units[r]` / 10 ** `scales[r]`. Its units are NaN if it is blank, or is too long for a double. */
  readonly units = new Float64Array(BATCH_ROWS);
  readonly scales = new Int32Array(BATCH_ROWS);
  /** For the rows whose units are NaN. */
  readonly others: (Exact | null)[] = new Array(BATCH_ROWS).fill(null);
  /** How many rows have been read, which after a `BadRecord` are those before it. */
  size = 0;

  constructor(private readonly name: string) {}

  /** Agrees with `readNumber`. `textAt` is given a place in `starts`. */
  read(fields: Fields, field: number, style: NumberStyle, textAt: (at: number) => string): void {
    for (let from = 0; ; from = this.size + 1) {
      const stop = this.readPlain(fields, field, style, from);
      this.size = Math.max(stop, ~stop);
      if (this.size === fields.size) return;
      const at = this.size * fields.width + field;
      const text = fields.starts[at] === fields.ends[at] ? '' : textAt(at);
      if (text.trim() === '') this.set(null);
      else if (stop >= 0 || text.length > LONGEST_NUMBER) this.set(readNumber(text, style, this.name));
      else this.set({ units: BigInt(text.replace(/[.,]/, '')), scale: this.scales[this.size] });
    }
  }

  private set(number: Exact | null): void {
    this.others[this.size] = number;
    this.units[this.size] = typeof number?.units === 'number' ? number.units : Number.NaN;
    this.scales[this.size] = number?.scale ?? 0;
  }

  /** Returns the row at which it stopped, or its complement if only its length was amiss. Any call would slow it. */
  private readPlain(fields: Fields, field: number, { decimal }: NumberStyle, from: number): number {
    const minus = 0x2d;
    const zero = 0x30;
    const safeDigits = SAFE_DIGITS;
    const mark = (decimal === 'comma' ? 0x2c : 0x2e) - zero;
    // With no mark known, three decimal places could be thousands.
    const doubtfulScale = decimal === 'unknown' ? 3 : -1;
    const { bytes, starts, ends, width, size } = fields;
    const { units, scales } = this;
    for (let row = from | 0, at = (from * width + field) | 0; row < size; row = (row + 1) | 0, at = (at + width) | 0) {
      const start = starts[at];
      const end = ends[at];
      if (start === end) return row;
      // -1 or 0, with no branch, as signs are too random to be predicted.
      const negative = ((bytes[start] ^ minus) - 1) >> 31;
      let markAt = end;
      let value = 0;
      for (let next = (start - negative) | 0; next < end; next = (next + 1) | 0) {
        const digit = bytes[next] - zero;
        if (digit >>> 0 <= 9) value = value * 10 + digit;
        else if (digit === mark && markAt === end) markAt = next;
        else return row;
      }
      const marks = (markAt - end) >>> 31;
      const digits = (end - start + negative - marks) | 0;
      const scale = (end - markAt - marks) | 0;
      if (digits === 0 || scale === doubtfulScale) return row;
      scales[row] = scale;
      if (digits > safeDigits) return ~row;
      units[row] = value * (negative | 1) + 0;
    }
    return size;
  }
}
