import { isUtf8 } from 'node:buffer';
import { findColumn, missingColumn } from '../../columns/names.ts';
import { Decimal } from '../../model/data.ts';
import { BadRecord, InputError } from '../../model/failure.ts';
import { Lines } from '../text/lines.ts';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** V8 searches for these several times as fast as for `\d{16}`, as it can skip ahead. */
const SIXTEEN_DIGITS = new RegExp('\\d'.repeat(16));
const AS_LINES = "Write one value on each line, as jq -c '.[]' does for an array, and jq -c . for other JSON.";

function parse(line: string): unknown {
  try {
    // Files that were joined with `cat` keep their byte-order marks.
    return JSON.parse(line.charCodeAt(0) === 0xfeff ? line.slice(1) : line);
  } catch (error) {
    throw new BadRecord(`The line is not JSON (${(error as Error).message.slice(0, 200)}).`);
  }
}

/** Parses a line. An integer that a double cannot hold becomes a bigint. */
export function parseJson(line: string): unknown {
  const value = parse(line);
  if (!SIXTEEN_DIGITS.test(line)) return value;
  const isBig = (token: string): boolean => isInteger(token) && !Number.isSafeInteger(Number(token));
  return withDigitsKept(value, line, isBig);
}

/** Parses a line that Smelt wrote. A number that no double prints as becomes a bigint or a `Decimal`. */
export function parseExactJson(line: string): unknown {
  const value = parse(line);
  if (!/[\d.]{17}|\d{16}/.test(line)) return value;
  return withDigitsKept(value, line, (token) => token[0] !== '"' && isRounded(token));
}

const isInteger = (token: string): boolean => /^-?\d+$/.test(token);

const isRounded = (token: string): boolean =>
  isInteger(token) ? !Number.isSafeInteger(Number(token)) : String(Number(token)) !== token;

/** Parses the line again with the chosen numbers in quotes. A value that was a number and is now a string is one. */
function withDigitsKept(value: unknown, line: string, isChosen: (token: string) => boolean): unknown {
  return merged(value, parse(line.replace(STRING_OR_NUMBER, (token) => (isChosen(token) ? `"${token}"` : token))));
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

const extensionOf = (file: string): string => /\.(\w+)(?:\.gz)?$/.exec(file.toLowerCase())?.[1] ?? '';
const namedAsLines = (file: string): boolean => ['jsonl', 'ndjson'].includes(extensionOf(file));

/** Whether a file that is read as a `table` holds JSON rather than CSV. */
export function holdsJson(head: Buffer, file: string): boolean {
  if (namedAsLines(file) || extensionOf(file) === 'json') return true;
  // The second form is an array of texts, numbers or arrays. A header such as [id],[name] is neither.
  return /^\s*((\[\s*)?\{\s*["}]|\[\s*("|\[\s*["\d-]|-?[\d.]+\s*,))/.test(head.toString('latin1', 0, 1024));
}

/**
 * Refuses a file whose only line is an array, since its elements are most likely the records. A name such as `.jsonl`
 * says that the line is one record. So does a stream, whose batch may well be one line, unless the array holds objects.
 */
export function checkLoneArray(head: Buffer, file: string, isAll: boolean, inStream?: boolean): void {
  const opening = inStream ? /^\s*\[\s*\{/ : /^\s*\[/;
  if (namedAsLines(file) || !opening.test(head.toString('latin1', 0, 1024))) return;
  const text = head.toString('latin1');
  if (/[\r\n]/.test(isAll ? text.trim() : text.trimStart())) return;
  const remedy = `${AS_LINES} If the array is meant as one record, give the file a name that ends in .jsonl.`;
  throw new InputError(`${file}:1: this is one JSON array, not JSON Lines. ${remedy}`, { file, line: 1 });
}

/** Refuses a file that is one JSON document, or whose first records all lack a needed field. */
export function checkJsonTop(head: Buffer, file: string, needed: readonly string[]): void {
  const start = head.toString('latin1', 0, 1024);
  if (/^\s*(\[|\[?\{)[ \t]*[\r\n]/.test(start) || (needed.length > 0 && /^\s*\[\s*\{/.test(start))) {
    throw new InputError(`${file}:1: this is one JSON document, not JSON Lines. ${AS_LINES}`, { file, line: 1 });
  }
  let missing = needed;
  const names = new Set<string>();
  const lines = new Lines(missing.length > 0 ? head.toString() : '');
  while (missing.length > 0 && lines.next()) {
    try {
      const record = parse(lines.text);
      missing = missing.filter((name) => jsonField(record, name) === undefined);
      if (isContainer(record)) for (const name of Object.keys(record)) names.add(name);
    } catch {
      // The record reader reports a bad line, or skips it.
    }
  }
  // If the file is not UTF-8 its names cannot match. That is left for the map task, whose message names the cause.
  if (missing.length > 0 && names.size > 0 && isUtf8(head)) throw missingColumn(file, 1, missing[0], [...names]);
}
