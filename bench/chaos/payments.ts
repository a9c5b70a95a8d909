import { type Emit, mapReduce, pipeline, type Row, sum } from 'smelt-mapreduce';

/** Lines are `ACCOUNT AMOUNT`. It dawdles, so that faults find tasks under way however fast the machine is. */
const check = mapReduce({
  outlets: ['valid', 'invalid'],
  async map(line, emit, { count }) {
    if (line.endsWith('00')) await new Promise((resolve) => setTimeout(resolve, 10));
    count('lines');
    emit.to(line.includes('-') ? 'invalid' : 'valid')(line);
  },
});

/** Shows any amount that is lost, repeated or out of order. */
const statements = mapReduce({
  map(line: string, emit: Emit<string, string>) {
    const [account, amount] = line.split(' ');
    emit(account, amount);
  },
  reduce: (_account, amounts) => [...amounts].join(' '),
});

const lengths = mapReduce({
  map: ({ value }: Row<string, string>, emit: Emit<number, number>) => emit(value.split(' ').length, 1),
  combine: sum,
});

export default pipeline({
  description: 'A branch, a step that keeps input order, and two keyed steps in a row.',
  steps: { check: { use: check }, kept: { use: statements }, measured: { use: statements }, lengths: { use: lengths } },
  topics: {
    lines: { consumers: ['check.in'] },
    valid: { producers: ['check.valid'], consumers: ['kept.in', 'measured.in'] },
    invalid: { producers: ['check.invalid'] },
    statements: { producers: ['kept.out'] },
    passed: { producers: ['measured.out'], consumers: ['lengths.in'] },
    lengths: { producers: ['lengths.out'] },
  },
});
