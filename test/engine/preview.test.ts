import { expect, test } from 'vitest';
import { stepsOf } from '../../shared/blueprints/load.ts';
import { resolveParams } from '../../shared/blueprints/params.ts';
import { byTopic, filesOf } from '../../shared/blueprints/testing/input.ts';
import { load } from '../../shared/blueprints/testing/subject.ts';
import { runInProcess } from '../../shared/planner/in-process.ts';

test("a job's preview lists the words with the highest counts", async () => {
  const { descriptor, bundle } = await load('words');
  const params = resolveParams(descriptor, {});
  const { progress } = await runInProcess({
    descriptor,
    params,
    steps: stepsOf(descriptor, params, bundle),
    batches: [byTopic(descriptor, ['seldom often often']).flatMap(([topic, lines]) => filesOf(topic, lines))],
    sideFiles: {},
    userStack: () => undefined,
  });
  expect(progress.preview).toEqual([
    { key: 'often', value: 2 },
    { key: 'seldom', value: 1 },
  ]);
});
