import { toLine } from '../../columns/text.ts';
import type { Step } from '../../operators/step.ts';
import { withEngineOptions } from '../define.ts';
import { type Emit, type Key, mapReduce } from '../index.ts';

const LEADING_NUMBER = /^\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?/i;

/** `null` sorts before every number. */
function leadingNumber(line: string): number | null {
  const [written] = LEADING_NUMBER.exec(line) ?? [];
  return written ? Math.max(-Number.MAX_VALUE, Math.min(Number(written), Number.MAX_VALUE)) : null;
}

const sort = mapReduce({
  description: 'Puts lines in order, by code point or by number, however many there are.',
  example: 'smelt run sort names.txt -p distinct=true',
  params: {
    distinct: { type: 'boolean', default: false, description: 'Gives a repeated line once, with its count.' },
    numeric: { type: 'boolean', default: false, description: 'Orders by the number that each line starts with.' },
  },
  input: { records: 'lines', markup: true },
  map(record, emit: Emit<Key, number>, { params }) {
    const line = toLine(record);
    emit(params.numeric ? [leadingNumber(line), line] : line, 1);
  },
  combine: (earlier: number, later: number) => earlier + later,
  columns: ({ numeric }) => ({ key: numeric ? ['number', 'line'] : ['line'], value: 'count' }),
});

/** Unlike `reduce`, this gets the line as it is stored, so that it is never decoded. */
const eachCopy: Step['forward'] = (line, count, outlet) => {
  for (let copy = 0; copy < (count as number); copy++) outlet(line, 1);
};

export default withEngineOptions(sort, {
  operators: ({ distinct }) => (distinct ? {} : { forward: eachCopy, shuffledKey: (line) => line }),
});
