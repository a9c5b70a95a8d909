import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as api from 'smelt-mapreduce';
import { file, run, runStream } from 'smelt-mapreduce/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { newMongoUri } from '../../support/mongod.ts';
import { scratchFolder, startSandbox, type TestSandbox } from '../../support/sandbox.ts';
import { describeStores } from '../../support/stores.ts';
import { answerIn, chainQuestion, duckDbAnswer, groupQuestion, joinQuestion, type Question } from './questions.ts';

const folder = scratchFolder();
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** Among so many random rows with empty cells, some have a number that is the sum of those above. */
const paramsOf = ({ params }: Question) => ({ ...params, totals: 'keep' });

const asked = ({ params, chain, sql }: Question) => `${chain ?? JSON.stringify(params)}\n${sql}`;

/** The same tables as two batches of a stream, each with half of the rows. */
function inHalves(inputs: Question['inputs']) {
  return [0, 1].map((half) =>
    Object.fromEntries(
      Object.entries(inputs).map(([name, csv]) => {
        const [header, ...rows] = csv.trimEnd().split('\n');
        const middle = rows.length >> 1;
        return [
          name,
          [file(`${name}.csv`, [header, ...(half ? rows.slice(middle) : rows.slice(0, middle))].join('\n'))],
        ];
      }),
    ),
  );
}

test.each([
  ['group', groupQuestion, 120],
  ['join', joinQuestion, 24],
  ['chains', chainQuestion, 48],
])('random questions through %s give DuckDB’s answers, however they are cut', async (_, questionOf, seeds) => {
  let rowCount = 0;
  for (let seed = 1; seed <= seeds; seed++) {
    const question = questionOf(seed);
    const { builtin, chain, inputs } = question;
    const params = paramsOf(question);
    const blueprint = builtin ?? new Function(...Object.keys(api), `return ${chain}`)(...Object.values(api));
    const files = Object.fromEntries(Object.entries(inputs).map(([name, csv]) => [name, [file(`${name}.csv`, csv)]]));
    const { rows } = await run(blueprint, files, { params, seed, chunkSize: seed % 2 ? 500 : undefined });
    expect(answerIn(rows, question), asked(question)).toEqual(await duckDbAnswer(question, folder));
    if (seed % 3 === 0)
      expect((await runStream(blueprint, inHalves(inputs), { params })).rows, asked(question)).toEqual(rows);
    rowCount += rows.length;
  }
  expect(rowCount).toBeGreaterThan(seeds * 2);
});

describeStores('through the command', (kind) => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
    return () => sandbox.stop();
  });

  async function smelt(...args: string[]) {
    const { status, stdout, stderr } = await sandbox.cli([...args, '--format', 'jsonl'], { cwd: folder });
    expect(status, stderr).toBe(0);
    return stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  test.each([
    ['group', groupQuestion, [1001, 1002]],
    ['join', joinQuestion, [1001, 1002]],
    ['chains', chainQuestion, [1001, 1002]],
  ])('random questions through %s give DuckDB’s answers', async (_, questionOf, seeds) => {
    for (const seed of seeds) {
      const question = questionOf(seed);
      const { builtin = 'question.js', chain, inputs } = question;
      writeFileSync(
        join(folder, 'question.js'),
        `import { ${Object.keys(api)} } from 'smelt-mapreduce';\nexport default ${chain};`,
      );
      for (const [name, csv] of Object.entries(inputs)) writeFileSync(join(folder, `${name}.csv`), csv);
      const files = Object.keys(inputs).map((name) => `${name}=${name}.csv`);
      const flags = Object.entries(paramsOf(question)).flatMap(([name, value]) => ['-p', `${name}=${value}`]);
      // A small chunk size has the cluster run the stages, in place of one task.
      const rows = await smelt('run', builtin, ...files, ...flags, ...(seed % 2 ? [] : ['--chunk-size', '1K']));
      expect(answerIn(rows, question), asked(question)).toEqual(await duckDbAnswer(question, folder));
    }
  });

  test('the result of a join feeds group, and a condition that does not parse is refused at once', async () => {
    const post = (query: string, body?: FormData) =>
      sandbox.api(`/api/jobs?wait=true&${query}`, { method: 'POST', body });
    const form = new FormData();
    form.append('left', new Blob(['station,seconds\na,1\nb,2\na,4\n']), 'trips.csv');
    form.append('right', new Blob(['name,town\na,Oslo\nb,Rome\n']), 'stations.csv');
    const { id } = await (await post('blueprint=join&p.on=station:name', form)).json();
    expect(
      await smelt('run', 'group', '--from', id, '-p', 'by=town', '-p', 'sum=seconds', '-p', 'order=count'),
    ).toEqual([
      { key: 'Rome', value: { count: 1, 'sum(seconds)': 2 } },
      { key: 'Oslo', value: { count: 2, 'sum(seconds)': 5 } },
    ]);
    const refused = await post(`blueprint=group&from=${id}&p.where=town+is`);
    expect([refused.status, await refused.text()]).toEqual([400, expect.stringContaining('will not do for where')]);
  });
});
