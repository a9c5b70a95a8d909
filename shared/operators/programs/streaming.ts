import { toText } from '../../columns/text.ts';
import type { Key, Row, Value } from '../../model/data.ts';
import type { Emit } from '../step.ts';
import type { StepContext } from '../user-code/context.ts';
import { LineProgram, type Role } from './line-program.ts';

/** As Hadoop spells a job with no reduce phase, whose rows stay in input order. */
export const NO_REDUCE = 'NONE';

export interface StreamingParams extends Partial<Record<Role, string>> {
  'single-reducer': boolean;
}

/** What is shuffled under a key: a value, or a whole pair where all pairs go to one task under the key `null`. */
export type Shuffled = string | [key: string, value: string] | { key: string; value: string };

/** Only a pair that is an array is sorted by its own key. One that is an object keeps its place. */
export const secondaryKeyOf = (shuffled: Shuffled): Key => (Array.isArray(shuffled) ? shuffled[0] : null);

/** Roughly what V8 spends on a held value and on a held key, beside their characters. */
const VALUE_BYTES = 48;
const KEY_BYTES = 160;
/** The step's sink may use all of `memoryBytes`, and a program needs room too. */
const COMBINE_SHARE = 0.25;

type Send = (key: string, value: string) => void;

/** Splits a printed line at its first tab. A line with none is a key with an empty value. */
const splitting =
  (send: Send) =>
  (line: string): void => {
    const tab = line.indexOf('\t');
    if (tab < 0) send(line, '');
    else send(line.slice(0, tab), line.slice(tab + 1));
  };

/** Another step's row is a line of its key, a tab and its value. */
function lineOf(record: Value): string {
  if (typeof record !== 'object' || Object.keys(record ?? {}).join() !== 'key,value') return toText(record);
  const { key, value } = record as unknown as Row;
  return `${toText(key)}\t${toText(value)}`;
}

/** One task's part of a Hadoop Streaming job. The task either maps or reduces. */
export class StreamingTask {
  private readonly params: StreamingParams;
  private isSetUp = false;
  private mapper?: { file: string; program: LineProgram };
  private reducer?: LineProgram;
  private uncombined = new Map<string, string[]>();
  private uncombinedBytes = 0;

  constructor(private readonly context: StepContext) {
    this.params = context.params as StreamingParams;
  }

  map(record: Value, emit: Emit<Key, Shuffled>): void {
    const { file } = this.context;
    // As in Hadoop, a map program reads from one file, whose name it is told.
    if (this.mapper?.file !== file) {
      this.mapper?.program.end();
      const send: Send = this.params.combine
        ? (key, value) => this.hold(key, value, emit)
        : (key, value) => this.shuffle(key, value, emit);
      const variables = { mapreduce_map_input_file: file, map_input_file: file };
      this.mapper = { file, program: this.start('map', send, variables) };
    }
    this.mapper.program.write(lineOf(record));
  }

  reduce(key: string, values: Iterable<Shuffled>): void {
    const { reduce } = this.params;
    const { sendReduced } = this.context;
    if (reduce && reduce !== NO_REDUCE) this.reducer ??= this.start('reduce', sendReduced);
    const { reducer } = this;
    const send: Send = reducer ? (rowKey, value) => reducer.write(`${rowKey}\t${value}`) : sendReduced;
    for (const shuffled of values) {
      if (typeof shuffled === 'string') send(key, shuffled);
      else if (Array.isArray(shuffled)) send(...shuffled);
      else send(shuffled.key, shuffled.value);
    }
  }

  finish(emit: Emit<Key, Shuffled>): void {
    this.mapper?.program.end();
    this.combine(emit);
    this.reducer?.end();
  }

  private start(role: Role, send: Send, variables?: Record<string, string>): LineProgram {
    const { context, params } = this;
    if (params.setup && !this.isSetUp) {
      const log = (line: string): void => console.log('%s', line);
      new LineProgram(context, 'setup', { command: params.setup, setupOf: context.step }, log).end();
      this.isSetUp = true;
    }
    return new LineProgram(context, role, { command: params[role] ?? '', variables }, splitting(send));
  }

  private shuffle(key: string, value: string, emit: Emit<Key, Shuffled>): void {
    if (this.params.reduce === NO_REDUCE) emit(null, { key, value });
    else if (this.params['single-reducer']) emit(null, [key, value]);
    else emit(key, value);
  }

  private hold(key: string, value: string, emit: Emit<Key, Shuffled>): void {
    const values = this.uncombined.get(key);
    if (values) values.push(value);
    else this.uncombined.set(key, [value]);
    this.uncombinedBytes += 2 * (key.length + value.length) + (values ? VALUE_BYTES : KEY_BYTES);
    if (this.uncombinedBytes > this.context.memoryBytes * COMBINE_SHARE) this.combine(emit);
  }

  /** Runs the combine program over the held pairs, sorted as the reduce program would get them. */
  private combine(emit: Emit<Key, Shuffled>): void {
    const { uncombined } = this;
    if (uncombined.size === 0) return;
    this.uncombined = new Map();
    this.uncombinedBytes = 0;
    const program = this.start('combine', (key, value) => this.shuffle(key, value, emit));
    for (const key of [...uncombined.keys()].sort(byCodePoint)) {
      for (const value of uncombined.get(key) ?? []) program.write(`${key}\t${value}`);
    }
    program.end();
  }
}

/** JavaScript's own order of strings is by UTF-16 unit, which differs from that of keys past U+FFFF. */
function byCodePoint(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
