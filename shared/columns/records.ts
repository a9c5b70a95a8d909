import { isAscii } from 'node:buffer';
import { utf8Text } from './string-codec.ts';

/** Makes a record from a function that gives the value of each column by its place. */
export type RecordMaker = (cell: (column: number) => unknown) => Record<string, unknown>;

const MOST_MAKERS = 64;
const makers = new Map<string, RecordMaker>();

/**
 * Compiles an object literal for these names, which V8 fills several times as fast as it sets properties by name. The
 * names enter the code only as JSON strings, and `__proto__` as a computed one, which makes it an ordinary property.
 */
export function recordMaker(names: readonly string[]): RecordMaker {
  const properties = names.map((name) => (name === '__proto__' ? '["__proto__"]' : JSON.stringify(name)));
  const code = `return {${properties.map((property, column) => `${property}: cell(${column})`)}};`;
  if (makers.size >= MOST_MAKERS) makers.clear();
  if (!makers.has(code)) makers.set(code, new Function('cell', code) as RecordMaker);
  return makers.get(code) as RecordMaker;
}

/** Gives the text of ranges of some bytes. ASCII is decoded once and then sliced, which is far quicker for many ranges. */
export function textSlicer(bytes: Buffer): (start: number, end: number) => string {
  if (!isAscii(bytes)) return (start, end) => utf8Text(bytes, start, end);
  const text = bytes.toString('latin1');
  return (start, end) => text.slice(start, end);
}
