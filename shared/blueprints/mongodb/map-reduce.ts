import { commonForm, keyOf, speltKeyOf, valueOfKey } from '../../formats/bson/keys.ts';
import type { Key, Value } from '../../model/data.ts';
import type { Emit } from '../../operators/step.ts';
import { KeyedValue } from '../../operators/user-code/outlet.ts';
import { mapReduce } from '../define.ts';
import type { StepBlueprint } from '../definition.ts';
import { type Code, compile } from './compile.ts';
import { checkMongoOptions, type MongoMapReduceOptions, outputOf } from './options.ts';
import { fromShell, toShell } from './shell-types.ts';

/**
 * What is shuffled for one `emit`. Keys that the server takes for equal travel under their common form, and the key as it
 * was emitted follows the value if it is another. A number with no such key travels bare.
 */
type Emitted = number | [value: Value, key?: Value];

/** As on the server, `reduce` is called again on its own result once a key's values are about this large. */
const REDUCED_BYTES = 16 << 20;
const FIELD_BYTES = 16;

/** Defines a step from the options of MongoDB's `mapReduce` command. */
export function mongoMapReduce(options: MongoMapReduceOptions): StepBlueprint<'in', 'out'> {
  checkMongoOptions(options);
  const { description, query: filter, sort, limit } = options;
  const step = mapReduce({
    description,
    input: { records: 'jsonl', filter, sort, limit, fields: fieldsReadBy(options.map) },
    setup: () => new ServerJob(options),
    map: (document: Value, emit: Emit<Key, Emitted>, { state }) => state.map(document, emit),
    reduce: (key, values, { state }) => state.reduce(key, values),
  });
  const outputReducer = (): ServerJob['reduceOutput'] => {
    const job = new ServerJob(options);
    return (...row) => job.reduceOutput(...row);
  };
  return { ...step, definition: { ...step.definition, out: outputOf(options), outputReducer } };
}

/** The fields that `map` reads, if its source shows that it uses the document in no other way. */
function fieldsReadBy(map: Code): string[] | undefined {
  const source = String(map);
  const fields = [...source.matchAll(/\bthis\b(?:\s*\??\.\s*([\p{ID_Continue}$]+))?/gu)].map(([, name]) => name);
  const isField = (name: string | undefined): boolean => name !== undefined && !name.startsWith('$') && !(name in {});
  return fields.every(isField) && !/\beval\b|\\u/.test(source) ? [...new Set(fields)] : undefined;
}

/** The job's functions, compiled for one task, and called as a server calls them. */
class ServerJob {
  readonly #functions: ReturnType<typeof compile<'map' | 'reduce' | 'finalize'>>;
  #emit: Emit<Key, Emitted> | undefined;

  constructor({ map, reduce, finalize = '(key, value) => value', scope = {} }: MongoMapReduceOptions) {
    this.#functions = compile({ map, reduce, finalize }, scope, (...given) => {
      if (!this.#emit) throw new TypeError('Only map can call emit.');
      if (given.length !== 2) throw new TypeError('emit takes 2 arguments: a key and a value.');
      const key = fromShell(given[0]);
      const value = fromShell(given[1]);
      const common = typeof key === 'string' || typeof key === 'number' ? undefined : commonForm(key);
      if (common !== undefined) this.#emit(keyOf(common), [value, key]);
      else this.#emit(keyOf(key), typeof value === 'number' ? value : [value]);
    });
  }

  map(document: Value, emit: Emit<Key, Emitted>): void {
    this.#emit = emit;
    this.#functions.map.call(toShell(document));
  }

  /** A server calls `reduce` even for a lone value, and gives it the latest value first. The row has the first key emitted. */
  reduce(common: Key, emitted: Iterable<Emitted>): KeyedValue {
    let key: Value | undefined;
    let values: Value[] = [];
    let bytes = 0;
    for (const each of emitted) {
      if (key === undefined) key = (typeof each === 'number' ? undefined : each[1]) ?? valueOfKey(common);
      const value = typeof each === 'number' ? each : each[0];
      if (bytes > REDUCED_BYTES) [values, bytes] = [[this.#call('reduce', key, values.reverse())], 0];
      values.push(value);
      bytes += sizeOf(value);
    }
    const id = key ?? null;
    return new KeyedValue(speltKeyOf(id), this.#call('finalize', id, this.#call('reduce', id, values.reverse())));
  }

  /** For the output `reduce`. The new value has been finalized already, and the server finalizes it again. */
  reduceOutput(key: Key, existing: Value, value: Value): Value {
    const id = valueOfKey(key);
    return this.#call('finalize', id, this.#call('reduce', id, [existing, value]));
  }

  #call(name: 'reduce' | 'finalize', key: Value, argument: Value): Value {
    // The key is copied, since `toShell` and the function may change it.
    return fromShell(this.#functions[name].call({}, toShell(fromShell(key)), toShell(argument)));
  }
}

/** About the bytes that a value takes as BSON. */
function sizeOf(value: Value | undefined): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return FIELD_BYTES + value.length;
  if (typeof value !== 'object' || value === null) return FIELD_BYTES;
  return Object.values(value).reduce((bytes: number, part) => bytes + sizeOf(part), FIELD_BYTES);
}
