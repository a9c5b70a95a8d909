import { expect, test } from 'vitest';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import type { JobSpec } from '../../shared/model/job.ts';
import { JobPlanner } from '../../shared/planner/job-planner.ts';

test.each([
  ['in a round', false, 'fused'],
  ['while it writes its result', true, 'output'],
])('a stream whose collection stays out of reach %s pauses, and can be resumed', (_, isWriting, kind) => {
  const places = { inputs: [], outputs: [{ kind: 'mongodb', result: 'result' }] };
  const job = { descriptor: builtinDescriptor('words'), params: {}, stream: true, skipBad: 0, places } as JobSpec;
  const nextOf = (planner: JobPlanner) =>
    [...planner.ready({ now: 0, capacities: { mapper: [192 << 20], reducer: [] } })].map(({ spec }) => spec.kind);
  const planner = new JobPlanner(job);
  planner.feed({ batches: 3, bytes: 10, closed: false });
  if (isWriting) planner.rounds.publish();
  expect(nextOf(planner)).toEqual([kind]);

  expect(planner.recover({ kind: 'store', message: 'Nothing answers.' })).toBe(true);
  expect(planner.state.pause?.failure.message).toBe('Nothing answers.');
  expect([planner.state.pause?.batch, nextOf(planner)]).toEqual([undefined, []]);
  expect(nextOf(new JobPlanner({ ...job, resumes: 1 }, planner.state))).toEqual([kind]);
});
