import type { ColumnBatch, RowSelection } from '../../columns/column-batch.ts';
import { toLine, toText } from '../../columns/text.ts';
import { asJsonLines } from '../../formats/bson/format.ts';
import { countLineEnds } from '../../formats/text/lines.ts';
import type { Value } from '../../model/data.ts';
import { BadRecord, type Place } from '../../model/failure.ts';
import type { Chunk, InputOptions, NumberStyle } from '../../model/input-options.ts';
import type { Scanner } from '../step.ts';
import type { TaskState } from '../task-state.ts';
import { BatchScan } from './batch-scan.ts';
import type { StepContext } from './context.ts';

const MOST_GATHERED_LINES = 1024;
const MOST_GATHERED_CHARACTERS = 1 << 20;
const CSV_REMEDY = "If the other step's lines are CSV, give group their header, as in line-header=city,sales.";

/**
 * Feeds a step's scanner. Chunks of a file go to it as they are, or as column batches. Another step's records are first
 * gathered into one or the other, and each chunk or batch holds records of only one file and one inlet.
 */
export class ScanOperator {
  /** How many records the scanner has taken. */
  private readonly count: { value: number };
  private readonly batches: BatchScan | undefined;
  /** Whether the step's columns are only the key and the value of rows. */
  private readonly readsRows: boolean;
  /** Whether the scanner works out line numbers from the start of a chunk. */
  private readonly numbersLines: boolean;
  /** Where the gathered records came from. They are either these lines, or rows in `batches`. */
  private origin = { file: '', line: 0, inlet: '' };
  private lines: string[] = [];
  private lineNumbers: number[] = [];
  private characters = 0;
  private hasRows = false;

  constructor(
    private readonly scanner: Scanner,
    private readonly options: InputOptions,
    private readonly task: TaskState,
    step: string,
    private readonly context: StepContext,
  ) {
    if (!scanner?.scan === !scanner?.scanBatch)
      throw new TypeError('scan must return an object with either scan or scanBatch.');
    this.count = task.count('in', step);
    this.batches = scanner.scanBatch && new BatchScan(step, options, task.known);
    if (this.batches) task.batchScans.push(this.batches);
    this.numbersLines = !this.batches && options.records !== 'text';
    this.readsRows = (options.columns ?? []).every((name) => /^(key|value)(\.|$)/i.test(name));
  }

  /** `lineNumbers` is for a chunk of gathered lines. */
  addChunk(chunk: Chunk, lineNumbers?: readonly number[]): void {
    if (!this.batches) {
      const line = { get: () => this.task.known(chunk.line) };
      this.count.value +=
        this.scanner.scan?.(Object.defineProperties(chunk.isBson ? asJsonLines(chunk) : { ...chunk }, { line })) ?? 0;
      return;
    }
    const mayBeCsv = lineNumbers && !chunk.csv && this.options.records !== 'jsonl';
    const reject = (reason: string, place: Place): void =>
      this.context.reject(
        mayBeCsv && /^The line is not (a )?JSON/.test(reason) ? `${reason} ${CSV_REMEDY}` : reason,
        place,
      );
    for (const batch of this.batches.read(chunk, reject, lineNumbers)) this.scanBatch(batch);
  }

  addRecord(record: Value): void {
    const { file, line } = this.task;
    const { inlet } = this.context;
    const text = typeof record === 'string' ? record : this.lineOf(record);
    const { origin, lines } = this;
    // A chunk's lines are numbered from its first, so a scanner that gets chunks needs a new one after each gap.
    const isGap = this.numbersLines && line !== 0 && line !== origin.line + lines.length;
    const isOtherKind = text === undefined ? lines.length > 0 : this.hasRows;
    if (file !== origin.file || inlet !== origin.inlet || isGap || isOtherKind) this.drain();
    if (this.lines.length === 0 && !this.hasRows) this.origin = { file, line, inlet };
    if (!(text === undefined ? this.gatherRow(record) : this.gatherLine(text))) this.drain();
  }

  /** Scans rows of another step's batch without making records of them. Returns false if they must become records. */
  addRows(selection: RowSelection, inlet: string): boolean {
    this.drain();
    if (!this.batches?.addRows(selection)) return false;
    this.context.inlet = inlet;
    this.batches.drain((batch) => this.scanBatch(batch));
    return true;
  }

  flush(): void {
    this.drain();
    this.scanner.flush?.();
  }

  /** Gives the line that a record other than a string stands for, or nothing if the record's own fields are the columns. */
  private lineOf(record: Value): string | undefined {
    const { records, header } = this.options;
    if (!this.batches) return records === 'table' || records === 'jsonl' ? toText(record) : toLine(record);
    if (!['table', 'jsonl', 'csv'].includes(records)) return toLine(record);
    // A row whose value is text, as grep gives, is a line of the table, unless the step asks for the row's key and value.
    const { key, value } = (record ?? {}) as Record<string, Value>;
    const isLine = typeof value === 'string' && key !== undefined && Object.keys(record as object).length === 2;
    return isLine && (header || !this.readsRows) ? value : undefined;
  }

  /** Returns whether there is room for more. */
  private gatherLine(text: string): boolean {
    if (this.batches) {
      const lineCount = /[\r\n]/.test(text) ? countLineEnds(Buffer.from(`${text}\n`)) : 1;
      for (let line = 0; line < lineCount; line++) this.lineNumbers.push(this.task.line);
    }
    this.characters += text.length;
    return this.lines.push(text) < MOST_GATHERED_LINES && this.characters < MOST_GATHERED_CHARACTERS;
  }

  /** Returns whether there is room for more. */
  private gatherRow(record: Value): boolean {
    this.hasRows = true;
    try {
      return (this.batches as BatchScan).addRecord(record, this.task.file, this.task.line);
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      this.context.reject(error.message, this.task.place(record));
      return true;
    }
  }

  /** Scans what has been gathered. Meanwhile the context describes those records, and not the latest one. */
  private drain(): void {
    const { task, context, origin, lines, lineNumbers } = this;
    if (lines.length === 0 && !this.hasRows) return;
    const { file, line, text } = task;
    const { inlet } = context;
    task.moveTo(origin.file, origin.line);
    task.text = undefined;
    context.inlet = origin.inlet;
    this.lines = [];
    this.lineNumbers = [];
    this.characters = 0;
    this.hasRows = false;
    if (lines.length > 0) this.addChunk(this.chunkOf(lines), lineNumbers);
    else this.batches?.drain((batch) => this.scanBatch(batch));
    task.moveTo(file, line);
    task.text = text;
    context.inlet = inlet;
  }

  private scanBatch(batch: ColumnBatch): void {
    this.count.value += batch.size;
    this.scanner.scanBatch?.(batch);
  }

  /** Gathered lines have no top of a file to read a layout from, so they are CSV only where the parameters name the columns. */
  private chunkOf(lines: readonly string[]): Chunk {
    const { header, columns: needed, delimiter = ',', totals, quotes } = this.options;
    // Files with semicolons mostly have decimal commas, so there 1.234 is in doubt.
    const decimal = this.options.decimal ?? (delimiter === ';' ? 'unknown' : 'plain');
    const chunk = { bytes: Buffer.from(`${lines.join('\n')}\n`), file: this.origin.file, line: this.origin.line };
    if (!header) return chunk;
    const numbers = header.map((): NumberStyle => ({ decimal }));
    return { ...chunk, csv: { delimiter, columns: [...header], needed, numbers, totals, quotes } };
  }
}
