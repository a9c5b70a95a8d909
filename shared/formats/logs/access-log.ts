import type { BatchBuilder } from '../../columns/column-batch.ts';
import { findColumn } from '../../columns/names.ts';
import type { TextColumn } from '../../columns/text-column.ts';
import { AdjustableInputError, BadRecord, InputError } from '../../model/failure.ts';
import type { Chunk, InputOptions, NumberStyle } from '../../model/input-options.ts';
import type { BatchReader, FileTop, Format, TopLayout } from '../format.ts';
import { wholeLines } from '../text/boundaries.ts';
import { lines } from '../text/formats.ts';
import { lineEndFrom, nextLineStart } from '../text/lines.ts';
import { LineReader } from '../text/records.ts';
import { BRIEF_COLUMNS, Clock, COLUMNS } from './columns.ts';
import { type Fields, LogParser, w3cNamesIn } from './parse.ts';
import { PLAIN_COLUMNS, PlainLines } from './plain-lines.ts';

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

/** Reads the lines of one chunk as requests. */
class Requests {
  fields!: Fields;
  readonly clock = new Clock();
  readonly w3cLists: readonly string[];
  private readonly parser: LogParser;

  constructor(
    readonly chunk: Chunk,
    isBrief: boolean,
  ) {
    this.w3cLists = chunk.log?.fields ?? [];
    this.parser = new LogParser(this.w3cLists, isBrief);
  }

  /** Returns whether the line is a request. `fields` and `clock` then describe it. */
  read(line: string): boolean {
    if (line[0] === '#') this.checkFields(line);
    const fields = this.parser.parse(line);
    if (!fields) return false;
    this.clock.set(fields);
    this.fields = fields;
    return true;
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

class EntryReader extends LineReader {
  private readonly requests: Requests;

  constructor(chunk: Chunk) {
    super(chunk);
    this.requests = new Requests(chunk, false);
  }

  override next(): boolean {
    const { requests } = this;
    do if (!super.next()) return false;
    while (!requests.read(this.text()));
    const entry: Record<string, string | null> = {};
    for (const name of NAMES) entry[name] = COLUMNS[name](requests.fields, requests.clock);
    this.record = entry;
    return true;
  }
}

class EntryBatchReader implements BatchReader {
  line = 0;
  private requests!: Requests;
  /** The batch's copy of the chunk. */
  private view!: DataView;
  private lineStart = 0;
  private lineEnd = 0;
  private nextStart = 0;
  private plain: PlainLines | undefined;
  /** The batch's columns in the order of `PLAIN_COLUMNS`, unless it has others too. */
  private readonly plainCells: (TextColumn | undefined)[] | undefined;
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
    const cells = PLAIN_COLUMNS.map((name) => batch.texts[names.indexOf(name)]);
    this.plainCells = cells.filter(Boolean).length === names.length ? cells : undefined;
  }

  get nextLine(): number {
    return this.line + 1;
  }

  open(chunk: Chunk): void {
    this.requests = new Requests(chunk, this.isBrief);
    this.view = this.batch.hold(chunk.bytes).view;
    const cells = this.requests.w3cLists.length === 0 ? this.plainCells : undefined;
    this.plain = cells && new PlainLines(this.view, cells);
    this.nextStart = 0;
    this.line = chunk.line - 1;
  }

  fill(): boolean {
    const { batch, requests, plain } = this;
    const { bytes } = requests.chunk;
    plain?.startBatch();
    while (this.nextStart < bytes.length) {
      this.line++;
      this.lineStart = this.nextStart;
      const isPlain = plain?.match(this.lineStart) === true;
      this.lineEnd = lineEndFrom(this.view, isPlain ? plain.sizeEnd : this.lineStart);
      this.nextStart = nextLineStart(bytes, this.lineEnd);
      if (isPlain && plain.hasKnownHour) plain.setCells(batch.size);
      else if (!this.parseLine()) continue;
      else if (isPlain) plain.setHour(requests.clock.hour);
      if (!batch.endRow(this.line, this.styles)) return true;
    }
    return false;
  }

  text(): string {
    return this.requests.chunk.bytes.toString('utf8', this.lineStart, this.lineEnd);
  }

  /** Returns whether the line is a request, and if so sets the cells of the next row. */
  private parseLine(): boolean {
    const { batch, requests, columns } = this;
    if (!requests.read(this.text())) return false;
    for (let column = 0; column < columns.length; column++) {
      const value = columns[column](requests.fields, requests.clock);
      if (value === null) batch.texts[column].setNull(batch.size);
      else batch.texts[column].setText(batch.size, value);
    }
    return true;
  }
}
