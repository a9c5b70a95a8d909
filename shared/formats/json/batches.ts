import type { ByteView } from '../../columns/bytes.ts';
import type { BatchBuilder } from '../../columns/column-batch.ts';
import type { TextColumn } from '../../columns/text-column.ts';
import type { Value } from '../../model/data.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk, InputOptions, NumberStyle } from '../../model/input-options.ts';
import type { BatchReader } from '../format.ts';
import { isLineEnd, nextLineStart } from '../text/lines.ts';
import { cellOf } from './extended.ts';
import { parseJson } from './parse.ts';
import { ABSENT, ARRAY_LENGTH, Projection } from './projection.ts';
import { MALFORMED, OPEN_ARRAY, OPEN_OBJECT, QUOTE, spaceEnd } from './syntax.ts';

/** How JSON writes its own numbers, as opposed to those that it holds in strings. */
export const JSON_STYLE: NumberStyle = { decimal: 'point' };

const [SMALL_N, CAPITAL_N, NINE] = Buffer.from('nN9');
const BOM = 0xefbbbf;
/** A longer line is not parsed only to word a message, since its values could fill memory. */
const LONGEST_EXPLAINED_BYTES = 1 << 20;

/**
 * Reads the wanted fields of JSON Lines. A number keeps its spelling, and `true`, `false`, an object or an array is the
 * text of its JSON, unless it is a value in Extended JSON. A field that is absent or `NaN` is `null`.
 */
export class JsonBatchReader implements BatchReader {
  line = 0;
  /** The batch's copy of the chunk. */
  private source!: ByteView;
  private chunkBytes = 0;
  private lineStart = 0;
  private nextStart = 0;
  private readonly projection: Projection;
  private readonly textStyle: NumberStyle;
  private readonly styles: NumberStyle[];

  constructor(
    private readonly batch: BatchBuilder,
    options: InputOptions,
  ) {
    this.projection = new Projection(batch.names, (name) => batch.noteName(name), true);
    this.textStyle = { decimal: options.decimal ?? 'plain' };
    this.styles = batch.names.map(() => JSON_STYLE);
  }

  get nextLine(): number {
    return this.line + 1;
  }

  open({ bytes, line }: Chunk): void {
    this.source = this.batch.hold(bytes);
    this.chunkBytes = bytes.length;
    this.nextStart = 0;
    this.line = line - 1;
  }

  fill(): boolean {
    const { source, batch, styles } = this;
    const { bytes, view } = source;
    while (this.nextStart < this.chunkBytes) {
      this.line++;
      this.lineStart = this.nextStart;
      // Files that were joined with `cat` keep their byte-order marks.
      const start = spaceEnd(view, view.getInt32(this.lineStart) >>> 8 === BOM ? this.lineStart + 3 : this.lineStart);
      const isBlank = isLineEnd(bytes[start]);
      const end = isBlank ? MALFORMED : this.projection.read(source, start);
      const stop = end === MALFORMED ? start : spaceEnd(view, end);
      this.nextStart = nextLineStart(bytes, stop);
      if (isBlank) continue;
      if (!isLineEnd(bytes[stop])) this.refuse();
      for (let field = 0; field < styles.length; field++) styles[field] = this.take(field, batch.texts[field]);
      if (!batch.endRow(this.line, styles)) return true;
    }
    return false;
  }

  text(): string {
    const end = Math.min(this.nextStart, this.chunkBytes);
    return this.source.bytes.toString('utf8', this.lineStart, end).replace(/\r?\n$|\r$/, '');
  }

  private refuse(): never {
    if (this.nextStart - this.lineStart <= LONGEST_EXPLAINED_BYTES) parseJson(this.text());
    throw new BadRecord('The line is not a JSON object.');
  }

  /** Gives a field to its column, and returns the style in which to read it as a number. */
  private take(field: number, column: TextColumn): NumberStyle {
    const { bytes } = this.source;
    const row = this.batch.size;
    const start = this.projection.starts[field];
    const end = this.projection.ends[field];
    const first = start < 0 ? 0 : bytes[start];
    if (start !== ABSENT) this.batch.isPresent[field] = 1;
    if (start === ABSENT || first === SMALL_N || first === CAPITAL_N) column.setNull(row);
    else if (start === ARRAY_LENGTH) column.setText(row, String(end));
    else if (end < 0) column.setText(row, JSON.parse(bytes.toString('utf8', start, -end)));
    else if (first === QUOTE) column.setRange(row, start + 1, end - 1);
    else if (first !== OPEN_OBJECT && first !== OPEN_ARRAY) column.setRange(row, start, end);
    else {
      const { text, isNumber } = cellOf(parseJson(bytes.toString('utf8', start, end)) as Value);
      column.setText(row, text);
      if (isNumber) return JSON_STYLE;
    }
    return first !== QUOTE && first <= NINE ? JSON_STYLE : this.textStyle;
  }
}
