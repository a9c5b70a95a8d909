import { findColumn } from '../../columns/names.ts';
import { Decimal } from '../../model/data.ts';
import { BadRecord, InputError } from '../../model/failure.ts';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** A string may be left open, so that a line of stray quotes is searched only once. */
const STRING_OR_NAN = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN/g;
/** V8 searches for these several times as fast as for `\d{16}`, as it can skip ahead. */
const SIXTEEN_DIGITS = new RegExp('\\d'.repeat(16));
/** Most such digits are the fraction of a double, which needs no second look. */
const LONG_WHOLE_PART = /(?<![.\d])\d{16}/;
const AS_LINES =
  "Write one value on each line, as jq -c '.items[]' does for an array in the field items, and jq -c . for other JSON.";

function parse(line: string): unknown {
  try {
    // Files that were joined with `cat` keep their byte-order marks.
    return JSON.parse(line.charCodeAt(0) === 0xfeff ? line.slice(1) : line);
  } catch (error) {
    // JSON has no NaN, but Python writes one for each missing number.
    const mended = line.replace(STRING_OR_NAN, (token) => (token === 'NaN' ? 'null' : token));
    if (mended !== line) return parse(mended);
    throw new BadRecord(`The line is not JSON (${(error as Error).message.slice(0, 200)}).`);
  }
}

/** Parses a line. An integer that a double cannot hold becomes a bigint. */
export function parseJson(line: string): unknown {
  const value = parse(line);
  if (!SIXTEEN_DIGITS.test(line) || !LONG_WHOLE_PART.test(line)) return value;
  const isBig = (token: string): boolean => isInteger(token) && !Number.isSafeInteger(Number(token));
  return withDigitsKept(value, line, isBig);
}

/** Parses a line that Smelt wrote. A number that no double prints as becomes a bigint or a `Decimal`. */
export function parseExactJson(line: string): unknown {
  const value = parse(line);
  if (!/[\d.]{17}|\d{16}/.test(line)) return value;
  if (!LONG_WHOLE_PART.test(line) && JSON.stringify(value) === line) return value;
  return withDigitsKept(value, line, (token) => token[0] !== '"' && isRounded(token));
}

const isInteger = (token: string): boolean => /^-?\d+$/.test(token);

const isRounded = (token: string): boolean =>
  isInteger(token) ? !Number.isSafeInteger(Number(token)) : String(Number(token)) !== token;

/** Parses the line again with the chosen numbers in quotes. A value that was a number and is now a string is one. */
function withDigitsKept(value: unknown, line: string, isChosen: (token: string) => boolean): unknown {
  const quoted = line.replace(STRING_OR_NUMBER, (token) => (isChosen(token) ? `"${token}"` : token));
  return quoted.length === line.length ? value : merged(value, parse(quoted));
}

function merged(rounded: unknown, quoted: unknown): unknown {
  if (typeof rounded === 'number' && typeof quoted === 'string') {
    return isInteger(quoted) ? BigInt(quoted) : new Decimal(quoted);
  }
  if (isContainer(rounded) && isContainer(quoted)) {
    for (const name of Object.keys(rounded)) rounded[name] = merged(rounded[name], quoted[name]);
  }
  return rounded;
}

const isContainer = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/** A field of a record, however its name is cased or spaced. `user.id` reaches into an object. */
export function jsonField(record: unknown, name: string): unknown {
  if (!isContainer(record)) return undefined;
  if (Object.hasOwn(record, name)) return record[name];
  const dot = name.indexOf('.');
  const inner = dot > 0 ? jsonField(jsonField(record, name.slice(0, dot)), name.slice(dot + 1)) : undefined;
  return inner === undefined ? Object.values(record)[findColumn(Object.keys(record), name)] : inner;
}

const extensionOf = (file: string): string => /\.(\w+)(?:\.(?:gz|zst|bz2|xz))?$/.exec(file.toLowerCase())?.[1] ?? '';
const namedAsLines = (file: string): boolean => ['jsonl', 'ndjson'].includes(extensionOf(file));

/** Whether a file that is read as a `table` holds JSON rather than CSV. */
export function holdsJson(head: Buffer, file: string): boolean {
  if (namedAsLines(file) || extensionOf(file) === 'json') return true;
  // The second form is an array of texts, numbers or arrays. A header such as [id],[name] is neither.
  return /^\s*((\[\s*)?\{\s*["}]|\[\s*("|\[\s*["\d-]|-?[\d.]+\s*,))/.test(head.toString('latin1', 0, 1024));
}

const ARRAY_OVER_LINES = /^\s*\[[ \t]*[\r\n]/;

/** Whether a file starts as an array of records does. A first line that is a whole array, with more below, is one record. */
export const startsArray = (start: string, file: string): boolean =>
  ARRAY_OVER_LINES.test(start) ||
  (!namedAsLines(file) && /^\s*\[\s*(\{|\]\s*$)/.test(start) && !/^\s*\[.*\]\s*[\r\n]\s*\[/.test(start));

/**
 * Refuses a file whose only line is an array of other things than objects, since that could be one record or many. A name
 * such as `.jsonl` says that it is one.
 */
export function checkLoneArray(head: Buffer, file: string, isAll: boolean): void {
  if (namedAsLines(file) || !/^\s*\[/.test(head.toString('latin1', 0, 1024))) return;
  const text = head.toString('latin1');
  if (/[\r\n]/.test(isAll ? text.trim() : text.trimStart())) return;
  const remedy = `Write one value on each line, as jq -c '.[]' does. If the array is meant as one record, give the file a name that ends in .jsonl.`;
  throw new InputError(`${file}:1: this is one JSON array, not JSON Lines. ${remedy}`, { file, line: 1 });
}

/** Refuses a file that is one JSON document. */
export function checkJsonTop(head: Buffer, file: string): void {
  if (/^\s*(\[|\[?\{)[ \t]*[\r\n]/.test(head.toString('latin1', 0, 1024))) {
    throw new InputError(`${file}:1: this is one JSON document, not JSON Lines. ${AS_LINES}`, { file, line: 1 });
  }
}
