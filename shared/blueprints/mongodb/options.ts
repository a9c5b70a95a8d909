import type { StepOutput } from '../../model/descriptor.ts';
import { OUTPUT_MODES } from '../../model/place.ts';
import { checkOptions, type Expected, isObject, isText, MAP, TEXT } from '../../platform/validation/options.ts';
import { assertNoProblems, refuse } from '../../platform/validation/problems.ts';
import { type Code, checkSyntax } from './compile.ts';

/** The options of MongoDB's `mapReduce` command. */
export interface MongoMapReduceOptions {
  map: Code;
  reduce: Code;
  finalize?: Code;
  /** Variables that all three functions can read. */
  scope?: Record<string, unknown>;
  query?: object;
  sort?: Record<string, 1 | -1>;
  limit?: number;
  /** Where the result goes, beside the input. A job's own output takes the collection's place, and keeps the action. */
  out?: string | { inline: 1 } | { replace?: string; merge?: string; reduce?: string; db?: string };
  description?: string;
}

const CODE: Expected = ['a function, or its source', (value) => isText(value) || typeof value === 'function'];
/** For the options that say only how a server is to go about its work. */
const IGNORED: Expected = ['anything', () => true];

const OPTIONS: Record<string, Expected> = {
  map: CODE,
  reduce: CODE,
  finalize: CODE,
  scope: [
    'a map of variable names to values',
    (value) =>
      isObject(value) && Object.keys(value).every((name) => /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(name)),
  ],
  query: MAP,
  sort: [
    'a map of fields to 1 or -1',
    (value) => isObject(value) && Object.values(value).every((way) => way === 1 || way === -1),
  ],
  limit: ['a whole number from 1', (value) => Number.isSafeInteger(value) && (value as number) > 0],
  out: ['a collection, or a map such as { merge: "totals" }', (value) => isText(value) || isObject(value)],
  description: TEXT,
  mapReduce: IGNORED,
  jsMode: IGNORED,
  verbose: IGNORED,
  comment: IGNORED,
  maxTimeMS: IGNORED,
  writeConcern: IGNORED,
};

const OUT_OPTIONS = {
  replace: TEXT,
  merge: TEXT,
  reduce: TEXT,
  inline: IGNORED,
  db: TEXT,
  sharded: IGNORED,
  nonAtomic: IGNORED,
};

/** Refuses what a server would, and what Smelt cannot do as a server does. */
export function checkMongoOptions(options: MongoMapReduceOptions): void {
  if (isObject(options) && 'collation' in options) {
    refuse('mongoMapReduce() compares keys by their code points. Remove collation, and fold case or accents in map.');
  }
  assertNoProblems(checkOptions('mongoMapReduce()', options, OPTIONS));
  const { map, reduce, finalize, out } = options;
  if (!map || !reduce) refuse('mongoMapReduce() needs both map and reduce.');
  for (const [name, code] of Object.entries({ map, reduce, finalize })) if (code) checkSyntax(name, code);
  if (!isObject(out)) return;
  assertNoProblems(checkOptions('out', out, OUT_OPTIONS));
  if ([...OUTPUT_MODES, 'inline'].filter((action) => action in out).length !== 1) {
    refuse('out needs exactly one of replace, merge, reduce and inline.');
  }
}

export function outputOf({ out = { inline: 1 } }: MongoMapReduceOptions): StepOutput {
  const given: Partial<Record<string, unknown>> = isText(out) ? { replace: out } : out;
  const mode = OUTPUT_MODES.find((action) => action in given);
  return mode ? { mode, collection: given[mode] as string, database: given.db as string | undefined } : {};
}
