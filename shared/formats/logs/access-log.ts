import type { BatchBuilder } from '../../columns/column-batch.ts';
import { findColumn } from '../../columns/names.ts';
import { AdjustableInputError, BadRecord, InputError } from '../../model/failure.ts';
import type { Chunk, InputOptions, NumberStyle } from '../../model/input-options.ts';
import type { BatchReader, FileTop, Format, TopLayout } from '../format.ts';
import { wholeLines } from '../text/boundaries.ts';
import { lines } from '../text/formats.ts';
import { LineReader } from '../text/records.ts';
import { BRIEF_COLUMNS, Clock, COLUMNS } from './columns.ts';
import { type Fields, LogParser, w3cNamesIn } from './parse.ts';

const NAMES = Object.keys(COLUMNS);
const W3C_START = /^\s*#(Version|Software|Fields|Date):/;
const FIRST_LINE_BYTES = 1 << 16;

/** A web server's log, in any of the formats of `log-formats.ts`, as a table. */
export const accessLog: Format = {
  ...lines,
  readTop,
  readPartialTop(top, options) {
    const layout = readTop({ ...top, bytes: wholeLines(top.bytes) }, options);
    return { layout, isFinal: !W3C_START.test(top.bytes.toString('latin1', 0, 64)) };
  },
  readRecords: (chunk) => new EntryReader(chunk),
  batchReader: (batch) => new EntryBatchReader(batch),
};

/** Whether a file that a step reads as a `table` is a log. One in JSON is a table of its own fields, if those serve. */
export function isLog({ bytes }: FileTop, { columns = [], delimiter, header, headerRow }: InputOptions): boolean {
  if (delimiter ?? header ?? headerRow) return false;
  const start = bytes.toString('utf8', 0, FIRST_LINE_BYTES);
  if (W3C_START.test(start)) return /^#Fields:.*\bsc-status\b/m.test(start);
  const [line] = /.*\S.*/.exec(start.trimStart()) ?? [''];
  const isJson = line[0] === '{';
  const lacksOne = columns.some((name) => !line.toLowerCase().includes(`"${name.toLowerCase()}":`));
  if (line === '' || (isJson && !(lacksOne && columns.every((name) => findColumn(NAMES, name) >= 0)))) return false;
  try {
    return new LogParser([], true).parse(line) !== undefined || !isJson;
  } catch (error) {
    if (error instanceof BadRecord) return false;
    throw error;
  }
}

/** A line of a W3C log is read by the list of fields that has as many names as it has values. */
function readTop({ bytes, file, continued }: FileTop, { columns = [] }: InputOptions): TopLayout {
  const unknown = columns.find((name) => findColumn(NAMES, name) < 0);
  if (unknown !== undefined) {
    const message = `${file} is an access log, which has no column "${unknown}". Its columns are ${NAMES.join(', ')}.`;
    throw new AdjustableInputError(message, { file });
  }
  const fieldLines = bytes.includes('#Fields:') ? bytes.toString().match(/^#Fields:.*/gm) : null;
  const lists = [...(continued?.log?.fields ?? []), ...(fieldLines ?? []).map((line) => w3cNamesIn(line) as string)];
  const firstOfLength = new Map(lists.reverse().map((list) => [list.split(' ').length, list]));
  return { log: { fields: [...firstOfLength.values()].slice(-MOST_FIELD_LISTS) }, headerBytes: 0 };
}

/** A layout is stored with its file's splits, so it must stay small. */
const MOST_FIELD_LISTS = 8;

class RequestReader extends LineReader {
  fields!: Fields;
  readonly clock = new Clock();
  private readonly w3cLists: readonly string[];
  private readonly parser: LogParser;

  constructor(
    private readonly chunk: Chunk,
    isBrief: boolean,
  ) {
    super(chunk);
    this.w3cLists = chunk.log?.fields ?? [];
    this.parser = new LogParser(this.w3cLists, isBrief);
  }

  override next(): boolean {
    while (super.next()) {
      const line = this.text();
      if (line[0] === '#') this.checkFields(line);
      const fields = this.parser.parse(line);
      if (!fields) continue;
      this.clock.set(fields);
      this.fields = fields;
      return true;
    }
    return false;
  }

  /** The lines below would be misread, so this is no bad record that could be skipped. */
  private checkFields(line: string): void {
    const names = w3cNamesIn(line);
    if (names === undefined || this.w3cLists.includes(names)) return;
    const { file } = this.chunk;
    const message = `${file} changes its fields part of the way through. Split it above this line, and send both parts:`;
    throw new InputError(`${message}\n  ${line.slice(0, 400)}`, { file });
  }
}

class EntryReader extends RequestReader {
  constructor(chunk: Chunk) {
    super(chunk, false);
  }

  override next(): boolean {
    if (!super.next()) return false;
    const entry: Record<string, string | null> = {};
    for (const name of NAMES) entry[name] = COLUMNS[name](this.fields, this.clock);
    this.record = entry;
    return true;
  }
}

class EntryBatchReader implements BatchReader {
  private requests!: RequestReader;
  private readonly styles: NumberStyle[];
  private readonly columns: (typeof COLUMNS)[string][];
  private readonly isBrief: boolean;

  constructor(private readonly batch: BatchBuilder) {
    const names = batch.names.map((name) => NAMES[findColumn(NAMES, name)]);
    const unknown = batch.names.find((_, column) => !names[column]);
    if (unknown) throw new Error(`There is no column "${unknown}". The columns are ${NAMES.join(', ')}.`);
    this.columns = names.map((name) => COLUMNS[name]);
    this.isBrief = names.every((name) => BRIEF_COLUMNS.includes(name));
    batch.isPresent.fill(1);
    this.styles = names.map(() => ({ decimal: 'point' }));
  }

  get line(): number {
    return this.requests.line;
  }

  open(chunk: Chunk): void {
    this.requests = new RequestReader(chunk, this.isBrief);
  }

  fill(): boolean {
    const { batch, requests, columns } = this;
    while (requests.next()) {
      for (let column = 0; column < columns.length; column++) {
        const value = columns[column](requests.fields, requests.clock);
        if (value === null) batch.texts[column].setNull(batch.size);
        else batch.texts[column].setText(batch.size, value);
      }
      if (!batch.endRow(requests.line, this.styles)) return true;
    }
    return false;
  }

  text(): string {
    return this.requests.text();
  }
}
