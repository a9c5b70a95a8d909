import { toLine } from '../../columns/text.ts';
import { mapReduce, type Params, type ValuesOf } from '../index.ts';
import { withoutCodes } from './plain-letters.ts';
import { TokenWalker } from './token-walker.ts';
import { everyWord, wantedWord, wordLister } from './word-list.ts';
import { wordParams } from './word-rule.ts';

const params = {
  pattern: {
    type: 'pattern',
    description: 'A regular expression, in JavaScript’s syntax, that a line must match.',
    requiredUnless: ['text', 'word'],
  },
  text: { type: 'string', description: 'Text that a line must hold, with no character special.' },
  word: { type: 'string', description: 'A whole word that a line must hold, as the words blueprint would count it.' },
  'ignore-case': { type: 'boolean', default: false, description: 'Whether pattern and text match in either case.' },
  invert: { type: 'boolean', default: false, description: 'Gives the lines that do not match.' },
  ...wordParams,
} as const satisfies Params;

type Values = ValuesOf<typeof params>;
type Test = (line: string) => boolean;

function patternTest(source: string, ignoresCase: boolean): Test {
  const flags = ignoresCase ? 'i' : '';
  let pattern: RegExp;
  try {
    pattern = new RegExp(source, `${flags}u`);
  } catch {
    // Unicode mode forbids needless escapes such as \- and \", which people write out of habit.
    pattern = new RegExp(source, flags);
  }
  return (line) => pattern.test(line);
}

function wordTest(word: string, values: Values, memoryBytes: number): Test {
  const wanted = wantedWord(word, values);
  const wordsOf = wordLister(everyWord(values));
  const walker = new TokenWalker(values, memoryBytes, (token) => wordsOf(token).includes(wanted));
  let bytes = Buffer.alloc(0);
  let found = false;
  const note = (holdsWord: boolean): void => {
    found ||= holdsWord;
  };
  return (line) => {
    if (bytes.length < line.length * 3) bytes = Buffer.allocUnsafe(line.length * 3);
    found = false;
    walker.walk(bytes, bytes.write(withoutCodes(line)), note);
    return found;
  };
}

function lineTest(values: Values, memoryBytes: number): Test {
  const { pattern, text, word, 'ignore-case': ignoresCase } = values;
  const tests: Test[] = [];
  if (pattern !== undefined) tests.push(patternTest(pattern, ignoresCase));
  if (text !== undefined) tests.push(patternTest(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), ignoresCase));
  if (word !== undefined) tests.push(wordTest(word, values, memoryBytes));
  return tests.reduce((first, second) => (line) => first(line) && second(line));
}

export default mapReduce({
  description: 'Finds the lines that match, and gives each with its file and line number, in input order.',
  example: "smelt run grep logs/ -p pattern='timeout|refused'",
  params,
  input: { records: 'lines', markup: true },
  // No sound pattern needs this long for one line.
  timeout: '5s',
  setup: (context) => lineTest(context.params, context.memoryBytes),
  map(record, emit, context) {
    const line = toLine(record);
    if (context.state(line) !== context.params.invert) emit([context.file, context.line], line);
  },
  columns: { key: ['file', 'line'], value: 'text' },
});
