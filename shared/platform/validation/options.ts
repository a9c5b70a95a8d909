import { type Path, type Problem, quote } from './problems.ts';
import { suggest } from './suggest.ts';

/** What an option must be, in words and as a test. */
export type Expected = readonly [words: string, test: (value: unknown) => boolean];

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isText(value: unknown): value is string {
  return typeof value === 'string';
}

export function isTextList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every(isText);
}

export function isTextMap(value: unknown): value is Record<string, string> {
  return isObject(value) && Object.values(value).every(isText);
}

/** Reads a name that a user chose, so `constructor` is nothing special. */
export function own<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

export const TEXT: Expected = ['text', isText];
export const MAP: Expected = ['a map of names to values', isObject];
export const BOOLEAN: Expected = ['true or false', (value) => typeof value === 'boolean'];
export const AMOUNT: Expected = ['a number, or text with a unit', (value) => isText(value) || Number.isFinite(value)];

/** Finds the options of `value` that are misspelt or of the wrong kind. `owner` starts each message. */
export function checkOptions(
  owner: string,
  value: unknown,
  options: Record<string, Expected>,
  path: Path = [],
): Problem[] {
  if (!isObject(value)) {
    return [{ path, message: `${owner} must be a map of options, such as { ${Object.keys(options)[0]}: … }.` }];
  }
  return Object.entries(value).flatMap(([name, given]) => {
    const expected = own(options, name);
    if (expected && (given === undefined || expected[1](given))) return [];
    const message = expected
      ? `${owner} needs ${name} to be ${expected[0]}.`
      : `${owner} has no option ${quote(name)}. ${suggest(name, Object.keys(options))}`;
    return [{ path: [...path, name], message }];
  });
}
