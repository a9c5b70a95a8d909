import fc from 'fast-check';
import { mapReduce, pipeline } from 'smelt-mapreduce';
import { describe, expect, test } from 'vitest';
import { builtinDescriptors } from '../../shared/blueprints/builtins/index.ts';
import { describe as describeBlueprint, describePipeline } from '../../shared/blueprints/describe.ts';
import { parseDescriptor } from '../../shared/blueprints/submitted.ts';
import { BlueprintError } from '../../shared/platform/validation/problems.ts';
import { stepFile } from '../support/files.ts';
import { problemsIn, read } from './reading.ts';

const STEPS = {
  'tidy.ts': stepFile('map: (line, emit) => emit(line.trim()),'),
  'typed.ts': stepFile("inlets: { in: 'call' }, outlets: { out: 'total' }, map() {},"),
};

const GOOD = `
steps:
  tidy:  { use: ./tidy.ts, parallelism: 2 }
  count: { use: words, params: { stop-words: en, min-length: 3 } }
topics:
  raw:    { consumers: [tidy.in] }
  text:   { producers: [tidy.out], consumers: [count.in], grouping: global }
  counts: { producers: [count.out] }
`;

test('YAML and the builder give the same descriptor', async () => {
  const built = pipeline({
    steps: {
      tidy: { use: mapReduce({ map() {} }), parallelism: 2 },
      count: { use: 'words', params: { 'stop-words': 'en', 'min-length': 3 } },
    },
    topics: {
      raw: { consumers: ['tidy.in'] },
      text: { producers: ['tidy.out'], consumers: ['count.in'], grouping: 'global' },
      counts: { producers: ['count.out'] },
    },
  });
  const { descriptor } = await read({ 'p.yml': GOOD, ...STEPS });
  expect(describeBlueprint('p', built)).toEqual({ descriptor, problems: [] });
  expect(descriptor.steps.count.params['min-length'].default).toBe(3);
});

describe('a pipeline with no topics', () => {
  const lineOf = (...uses: string[]) => ({
    'p.yml': `steps:\n${uses.map((use, index) => `  ${'abc'[index]}: { use: ${use} }\n`).join('')}`,
    ...STEPS,
    'named.ts': stepFile("inlets: ['raw'], outlets: ['tidy'], map() {},"),
    'fork.ts': stepFile("outlets: ['good', 'bad'], map() {},"),
    'ticks.ts': "import { source } from 'smelt-mapreduce';\nexport default source({ generate() {} });",
  });

  test('is the straight line that topics would spell out', async () => {
    const files = lineOf('./named.ts', 'words');
    const topics = `topics:
  input: { consumers: [a.raw] }
  a-out: { producers: [a.tidy], consumers: [b.in] }
  result: { producers: [b.out] }`;
    const spelt = await read({ ...files, 'p.yml': files['p.yml'] + topics });
    expect((await read(files)).descriptor).toEqual(spelt.descriptor);
    expect(Object.keys((await read(lineOf('./ticks.ts', 'words'))).descriptor.topics)).toEqual(['a-out', 'result']);
  });

  test.each([
    [['./fork.ts', 'words'], /^p.yml:2: The step a has several outlets.*under "topics"/],
    [['grep', './ticks.ts'], /^p.yml:3: The step b is a source, so it must come first/],
    [['./typed.ts', './typed.ts'], /a.out gives "total", but b.in takes "call"/],
    [['./lost.ts', 'words'], /^p.yml:2: There is no file/],
  ])('is refused with one message: %j', async (uses, message) => {
    expect(await problemsIn(lineOf(...uses))).toEqual([expect.stringMatching(message)]);
  });
});

test('YAML as an editor on Windows saves it, with text that looks like a number, is read as written', async () => {
  const saved = `\ufeff${GOOD.replace('stop-words: en', 'stop-words: [007, 1.10]').replaceAll('\n', '\r\n')}`;
  const { descriptor } = await read({ 'p.yml': saved, ...STEPS });
  expect(descriptor.steps.count.params['stop-words'].default).toBe('007,1.10');
});

test('every problem is reported at once, with its line', async () => {
  const yaml = `steps:
  tidy:  { use: ./tidy.ts, paralelism: 2 }
  count:
    use: words
    params:
      stop-wrods: en
      min-length: few
  a:     { use: ./typed.ts, parallelism: 0 }
  b:     { use: ./typed.ts }
  lost:  { use: ./tidi.ts }
  other: { use: wrods }
  bad:   { use: ./bad.ts }
  plain: { use: ./plain.ts }
topics:
  raw:   { consumers: [tidy.in, lost.in, other.in, bad.in] }
  text:
    producers: [tidi.out, count.in]
    consumers:
      - count.inn
      - tidy.in
  ab:    { producers: [a.out], consumers: [b.in], grouping: globl }
  ba:    { producers: [b.out], consumers: [a.in] }
  counts: { producers: [count] }
`;
  const files = { 'p.yml': yaml, ...STEPS, 'bad.ts': stepFile('map(line) { if line },'), 'plain.ts': 'export {};' };
  expect(await problemsIn(files)).toMatchInlineSnapshot(`
    [
      "p.yml:2: The step "tidy" has no option "paralelism". Did you mean "parallelism"?",
      "p.yml:2: The outlet tidy.out is not connected. Add it to the producers of a topic.",
      "p.yml:3: The outlet count.out is not connected. Add it to the producers of a topic.",
      "p.yml:3: The inlet count.in is not connected. Add it to the consumers of a topic.",
      "p.yml:6: The step count has no parameter "stop-wrods". Did you mean "stop-words"?",
      "p.yml:7: "few" will not do for count.min-length: it must be an integer.",
      "p.yml:8: "0" will not do for the parallelism of a: it must be at least 1.",
      "p.yml:10: There is no file "./tidi.ts". Did you mean "./tidy.ts"?",
      "p.yml:11: There is no built-in "wrods". Did you mean "words"?",
      "bad.ts:3: Syntax error: Expected "(" but found "line"",
      "p.yml:13: The file has no default export. Write: export default mapReduce({ … });",
      "p.yml:17: There is no step "tidi". Did you mean "tidy"?",
      "p.yml:17: count.in is not an outlet, so it cannot be a producer. Choose from: out.",
      "p.yml:19: The step count has no inlet "inn". Did you mean "in"?",
      "p.yml:20: The inlet tidy.in is fed by two topics, raw and text. Put the producers of both on one topic.",
      "p.yml:21: There is no grouping "globl". Did you mean "global"?",
      "p.yml:21: The record types on the topic ab do not match: a.out gives "total", but b.in takes "call".",
      "p.yml:22: The record types on the topic ba do not match: b.out gives "total", but a.in takes "call".",
      "p.yml:22: These steps form a cycle: a → b → a. Records can only flow forward.",
      "p.yml:23: A producer is written as step.outlet. Choose from: count.out.",
    ]
  `);
});

test.each([
  ['steps:\n  a: { use: words\ntopics: {}', 'p.yml:3: Bad YAML'],
  [`${GOOD}  raw: { consumers: [] }`, 'p.yml:9: Bad YAML: Map keys must be unique'],
  ['steps: *nothing', 'Bad YAML'],
  ['', 'p.yml:1: A pipeline must be a map'],
  [GOOD.replace('topics:', 'topic:'), 'p.yml:5: A pipeline has no option "topic". Did you mean "topics"?'],
  [GOOD.replace('[tidy.in]', 'tidy.in'), 'p.yml:6: The topic "raw" needs consumers to be a list like [step.port].'],
  [GOOD.replace('[tidy.in]', '[tidy.in, tidy.in]'), 'p.yml:6: The topic raw lists tidy.in twice'],
  [GOOD.replace('[tidy.in]', '[constructor.in]'), 'p.yml:6: There is no step "constructor"'],
  [GOOD.replaceAll('tidy:', '__proto__:'), 'p.yml:3: "__proto__" cannot name this step'],
  [GOOD.replace('global', 'all'), 'p.yml:4: Every inlet of count is on a topic grouped "all"'],
  [GOOD.replace('global', '{ fields: [] }'), 'p.yml:7: Name a field'],
  [GOOD.replace('global', 'fields'), 'p.yml:7: There is no grouping "fields"'],
  [GOOD.replace('[count.out]', '[count.out], grouping: global'), 'p.yml:8: The topic counts has no consumers'],
  [GOOD.replace('[count.out]', '[count.out], grouping: { fields: [word] }'), 'The rows of count have no field "word"'],
  [`${GOOD}  spare: {}`, 'p.yml:9: The topic spare joins nothing'],
  [GOOD.replace('./tidy.ts', './p.yml'), 'p.yml:3: A step is a .ts or .js file'],
])('a pipeline is refused: %#', async (yaml, message) => {
  expect((await problemsIn({ 'p.yml': yaml, ...STEPS })).join('\n')).toContain(message);
});

test("a builder's problem has the line of its topic", async () => {
  const source = `import { pipeline } from 'smelt-mapreduce';
export default pipeline({
  steps: { count: { use: 'words' } },
  topics: {
    raw: { consumers: ['count.in'] },
    counts: { producers: ['count.out', 'cuont.out'] },
  },
});`;
  expect(await problemsIn({ 'p.ts': source })).toEqual(['p.ts:6: There is no step "cuont". Did you mean "count"?']);
});

describe('a submitted descriptor', () => {
  const asJson = (value) => JSON.parse(JSON.stringify(value));

  test('passes unchanged if it is sound', async () => {
    for (const descriptor of [...builtinDescriptors(), (await read({ 'p.yml': GOOD, ...STEPS })).descriptor]) {
      expect(parseDescriptor(asJson(descriptor))).toEqual(descriptor);
    }
  });

  test('gets the same check as a file', async () => {
    const { descriptor } = await read({ 'p.yml': GOOD, ...STEPS });
    descriptor.topics.text.consumers[0].port = 'inn';
    expect(() => parseDescriptor(asJson(descriptor))).toThrow('The step count has no inlet "inn"');
  });

  test('is accepted or refused in words, whatever one part is replaced by', async () => {
    const { descriptor } = await read({ 'p.yml': GOOD, ...STEPS });
    const definition = {
      steps: { a: { use: 'words', params: { case: 'keep' }, parallelism: 1 } },
      topics: { t: { consumers: ['a.in'], grouping: { fields: ['f'] } } },
    };
    const damage = (value, [turn, ...turns]: number[], part) => {
      const names = typeof value === 'object' && value ? Object.keys(value) : [];
      if (turn === undefined || names.length === 0) return part;
      const name = names[turn % names.length];
      return Object.assign(value, { [name]: damage(value[name], turns, part) });
    };
    fc.assert(
      fc.property(fc.array(fc.nat(), { maxLength: 6 }), fc.jsonValue({ maxDepth: 2 }), (turns, part) => {
        expect(describePipeline('p', damage(asJson(definition), turns, part), new Map()).problems).not.toEqual([]);
        try {
          parseDescriptor(damage(asJson(descriptor), turns, part));
        } catch (error) {
          expect(error).toBeInstanceOf(BlueprintError);
        }
      }),
      { seed: 7, numRuns: 1000 },
    );
  });
});
