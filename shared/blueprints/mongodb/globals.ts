// What MongoDB adds to the JavaScript of a mapReduce job. The real `Array` and `Object` are left as they are.
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { parseIsoTime } from '../../columns/time.ts';
import { Binary, Decimal, isPlainObject, ObjectId } from '../../model/data.ts';
import {
  bsonValue,
  fromShell,
  ShellBinary,
  ShellDecimal,
  ShellInt,
  ShellLong,
  ShellObjectId,
  ShellOther,
  ShellTimestamp,
  ShellValue,
  toShell,
} from './shell-types.ts';

/** A constructor that works with and without `new`, and with `instanceof`. */
function maker<Args extends unknown[]>(type: { prototype: object }, make: (...args: Args) => unknown): object {
  function construct(...args: Args): unknown {
    return make(...args);
  }
  construct.prototype = type.prototype;
  return construct;
}

/** Stands in for one of JavaScript's constructors, and has more static functions. */
const extended = (type: ArrayConstructor | ObjectConstructor, statics: object): object =>
  Object.assign(Object.setPrototypeOf(maker(type, type), type), statics);

function binary(subtype: number, bytes: Uint8Array): ShellBinary {
  return new ShellBinary(subtype === 0 ? bytes : new Binary(bytes, subtype));
}

const hexData = (subtype: number, hex: string): ShellBinary => binary(subtype, Buffer.from(hex, 'hex'));

/** MinKey and MaxKey are values, and also functions that give themselves. */
function limitKey(name: string): object {
  const stored = bsonValue({ [name]: 1 });
  const isKey = (value: unknown): boolean => value instanceof ShellOther && value.stored.json === stored.json;
  const key = Object.assign(
    maker(ShellOther, () => new ShellOther(stored)),
    { stored },
  );
  return Object.defineProperty(key, Symbol.hasInstance, { value: isKey });
}

function decimal(given: unknown = '0'): unknown {
  // The server keeps 15 digits of a double.
  const text = typeof given === 'number' && given !== 0 ? given.toPrecision(15) : String(fromShell(given));
  if (/^(NaN|-?Infinity)$/.test(text)) return toShell(bsonValue({ $numberDecimal: text }));
  return new ShellDecimal(
    new Decimal(text.replace(/^\+/, '').replace(/^(-?)0*(?=\d)|^(-?)(?=\.)/, (_, a, b) => a ?? `${b}0`)),
  );
}

function long(given: unknown = 0): ShellLong {
  const value = BigInt(fromShell(given) as number | string | bigint);
  if (BigInt.asIntN(64, value) !== value) throw new RangeError(`${given} does not fit in a NumberLong.`);
  return new ShellLong(value);
}

function isoDate(text?: string): Date {
  if (text === undefined) return new Date();
  const parts =
    /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d)(?::?(\d\d))?(?::?(\d\d(?:\.\d+)?))?(Z|[-+]\d\d)?:?(\d\d)?)?$/.exec(text);
  const [, year, month, day, hour = '00', minute = '00', second = '00', zone = 'Z', zoneMinute = '00'] = parts ?? [];
  const time = parseIsoTime(
    `${year}-${month}-${day}T${hour}:${minute}:${second}${zone}${zone === 'Z' ? '' : zoneMinute}`,
  );
  if (Number.isNaN(time)) throw new Error(`invalid ISO date: ${text}`);
  return new Date(time);
}

function listOf(name: string, given: unknown): number[] {
  if (!Array.isArray(given)) throw new Error(`The first argument to Array.${name} must be an array`);
  return given;
}

const sum = (list: unknown): number | null =>
  listOf('sum', list).length === 0 ? null : (list as number[]).reduce((total, item) => total + item);

const avg = (list: unknown): number | null =>
  listOf('avg', list).length === 0 ? null : (sum(list) as number) / (list as number[]).length;

function stdDev(list: unknown): number {
  const items = listOf('stdDev', list);
  const mean = avg(items) as number;
  return Math.sqrt(items.reduce((total, item) => total + (item - mean) ** 2, 0) / items.length);
}

// biome-ignore lint/suspicious/noDoubleEquals: the server compares loosely, so that NumberLong(5) is 5
const contains = (list: unknown, wanted: unknown): boolean => listOf('contains', list).some((item) => item == wanted);

function unique(list: unknown): unknown[] {
  const kept: unknown[] = [];
  for (const item of listOf('unique', list)) if (!contains(kept, item)) kept.push(item);
  return kept;
}

function extend(target: Record<string, unknown>, source: object, deep?: boolean): object {
  for (const [name, value] of Object.entries(source)) target[name] = deep ? toShell(fromShell(value)) : value;
  return target;
}

/** The length of a string's line, below which the server's `tojson` keeps it on one. */
const SHORT_JSON = 80;

function tojson(value: unknown, indent = '', oneLine?: boolean): string {
  if (value instanceof ShellValue) return value.tojson();
  if (value instanceof Date) return `ISODate("${value.toISOString().replace('.000', '')}")`;
  if (typeof value === 'string') return JSON.stringify(value);
  if (!Array.isArray(value) && !isPlainObject(value)) return String(value);
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const inner = oneLine ? '' : `${indent}\t`;
  const items = Object.entries(value).map(
    ([name, item]) => `${open === '{' ? `"${name}" : ` : ''}${tojson(item, inner, oneLine ?? false)}`,
  );
  if (open === '[' && items.length === 0) return '[ ]';
  const lineStart = oneLine ? (open === '{' ? '  ' : ' ') : `\n${inner}`;
  const text = `${open}${lineStart}${items.join(`,${lineStart}`)}${oneLine ? ' ' : `\n${indent}`}${close}`;
  return oneLine === undefined && indent === '' && text.length < SHORT_JSON ? text.replace(/[\t\n]+/g, ' ') : text;
}

function doassert(message: unknown): never {
  throw new Error(String(message));
}

const assertion =
  (failure: string, holds: (a: number, b: number) => boolean) =>
  (a: number, b: number, message = ''): void => {
    if (!holds(a, b)) doassert(`[${tojson(a)}] ${failure} [${tojson(b)}] ${message}`);
  };

const isSame = (a: unknown, b: unknown): boolean => contains([a], b) || tojson(a) === tojson(b);

/** Made anew for each task, so that what one job changes in them cannot reach another. */
export const shellGlobals = (): Record<string, unknown> => ({
  Array: extended(Array, { sum, avg, stdDev, contains, unique, tojson }),
  Object: extended(Object, {
    extend,
    merge: (first: object, second: object, deep?: boolean) => extend({ ...extend({}, first, deep) }, second, deep),
    keySet: Object.keys,
  }),
  ObjectId: Object.assign(
    maker(ShellObjectId, (hex: unknown = newId(Date.now(), randomBytes(8))) =>
      toShell(new ObjectId(`${fromShell(hex)}`)),
    ),
    { fromDate: (date: Date) => toShell(new ObjectId(newId(date.getTime(), Buffer.alloc(8)))) },
  ),
  NumberLong: maker(ShellLong, long),
  NumberInt: maker(ShellInt, (given: unknown = 0) => new ShellInt(Number(given) | 0)),
  NumberDecimal: maker(ShellDecimal, decimal),
  BinData: maker(ShellBinary, (subtype: number, base64: string) => binary(subtype, Buffer.from(base64, 'base64'))),
  HexData: maker(ShellBinary, hexData),
  MD5: maker(ShellBinary, (hex: string) => hexData(5, hex)),
  // Without dashes, the server takes it for a UUID of the old subtype.
  UUID: maker(ShellBinary, (text: string = randomUUID()) =>
    hexData(text.includes('-') ? 4 : 3, text.replaceAll('-', '')),
  ),
  Timestamp: maker(ShellTimestamp, (t = 0, i = 0) => toShell(bsonValue({ $timestamp: { t, i } }))),
  MinKey: limitKey('$minKey'),
  MaxKey: limitKey('$maxKey'),
  DBRef: maker(class {}, ($ref: string, $id: unknown, $db?: string) => ({ $ref, $id, ...($db && { $db }) })),
  DBPointer: maker(class {}, ($ref: string, $id: unknown) => toShell(bsonValue({ $dbPointer: { $ref, $id } }))),
  ISODate: maker(Date, isoDate),
  hex_md5: (text: string) => createHash('md5').update(text).digest('hex'),
  isNumber: (value: unknown) => typeof value === 'number',
  isObject: (value: unknown) => typeof value === 'object',
  isString: (value: unknown) => typeof value === 'string',
  tojson,
  tojsonObject: (value: unknown, indent?: string, oneLine = false) => tojson(value, indent, oneLine),
  tojsononeline: (value: unknown) => tojson(value, '', true),
  print: (...values: unknown[]) => console.log(values.map(String).join(' ')),
  printjson: (value: unknown) => console.log(tojson(value)),
  printjsononeline: (value: unknown) => console.log(tojson(value, '', true)),
  doassert,
  assert: Object.assign((holds: unknown, message = '') => holds || doassert(`assert failed : ${message}`), {
    eq: assertion('!=', isSame),
    neq: assertion('==', (a, b) => !isSame(a, b)),
    lt: assertion('is not less than', (a, b) => a < b),
    lte: assertion('is greater than', (a, b) => a <= b),
    gt: assertion('is not greater than', (a, b) => a > b),
    gte: assertion('is less than', (a, b) => a >= b),
  }),
  sleep: (ms: number) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
  gc: () => {},
});

function newId(timeMs: number, rest: Buffer): string {
  return (
    Math.floor(timeMs / 1000)
      .toString(16)
      .padStart(8, '0') + rest.toString('hex')
  );
}
