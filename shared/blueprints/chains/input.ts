import { BadRecord } from '../../model/failure.ts';
import type { InputOptions } from '../../model/input-options.ts';
import { isObject } from '../../platform/validation/options.ts';
import { refuse } from '../../platform/validation/problems.ts';
import type { FormatName, RecordOf, Cells as StepCells } from '../definition.ts';
import { Chain } from './chain.ts';
import type { Feed, Transform } from './graph.ts';

/** What a cell of each type becomes. With a question mark, it may be empty. */
interface Cells<F> {
  text: StepCells<F>['text'];
  number: number;
  'number?': number | null;
  date: Date;
  'date?': Date | null;
}

type Columns = readonly string[] | Readonly<Record<string, keyof Cells<never>>>;

type Format<F, C> = F | (Omit<InputOptions, 'records' | 'columns' | 'schema'> & { records: F; columns?: C });

type ChainRecord<F extends FormatName, C> = C extends readonly string[]
  ? RecordOf<F>
  : { -readonly [Name in keyof C]: Cells<F>[C[Name] & keyof Cells<F>] };

/** Starts a chain with the records of one of the job's inputs: its lines, unless `format` says otherwise. */
export function input(name?: string): Chain<string>;
export function input<F extends FormatName, const C extends Columns = readonly string[]>(
  name: string,
  format: Format<F, C>,
): Chain<ChainRecord<F, C>>;
export function input<T>(name: string, format: Format<FormatName, readonly string[]>): Chain<T>;
export function input(name = 'input', format?: Format<FormatName, Columns>): Chain<unknown> {
  if (typeof name !== 'string') refuse("input() takes a name and then a format, as in input('trips', 'csv').");
  const types = typeof format === 'object' && isObject(format.columns) ? Object.entries(format.columns) : undefined;
  const columns = types && Object.fromEntries(types.map(([column, type]) => [column, String(type).replace(/\?$/, '')]));
  const filled = (types ?? []).filter(([, type]) => type === 'number' || type === 'date');
  const refuseEmpty: Transform = (next) => (record, emit, context) => {
    for (let at = 0; at < filled.length; at++) {
      if ((record as Record<string, unknown>)[filled[at][0]] !== null) continue;
      const [column, type] = filled[at];
      throw new BadRecord(`The column "${column}" has no value here. If it may be empty, give it the type "${type}?".`);
    }
    next(record, emit, context);
  };
  const source = { input: name, format: columns ? { ...(format as object), columns } : format } as Feed['source'];
  return new Chain(() => [{ source, transforms: filled.length > 0 ? [refuseEmpty] : [] }]);
}
