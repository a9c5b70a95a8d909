import { toLine } from '../../columns/text.ts';
import { withEngineOptions } from '../define.ts';
import { mapReduce, type Params, type ValuesOf } from '../index.ts';
import { withoutCodes } from './plain-letters.ts';
import { requiredText } from './required-text.ts';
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

function compile(source: string, ignoresCase: boolean): RegExp {
  const flags = ignoresCase ? 'i' : '';
  try {
    return new RegExp(source, `${flags}u`);
  } catch {
    // Unicode mode forbids needless escapes such as \- and \", which people write out of habit.
    return new RegExp(source, flags);
  }
}

function patternsOf({ pattern, text, 'ignore-case': ignoresCase }: Values): RegExp[] {
  const sources = [pattern, text?.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')];
  return sources.flatMap((source) => (source === undefined ? [] : compile(source, ignoresCase)));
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
  const tests = patternsOf(values).map(
    (pattern): Test =>
      (line) =>
        pattern.test(line),
  );
  if (values.word !== undefined) tests.push(wordTest(values.word, values, memoryBytes));
  return tests.reduce((first, second) => (line) => first(line) && second(line));
}

const grep = mapReduce({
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

export default withEngineOptions(grep, {
  operators: (values) => ({
    sought: values.invert
      ? undefined
      : patternsOf(values as Values)
          .map(requiredText)
          .find(Boolean),
  }),
});
