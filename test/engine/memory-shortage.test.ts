import { expect, test } from 'vitest';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import type { JobSpec } from '../../shared/model/job.ts';
import { JobPlanner } from '../../shared/planner/job-planner.ts';
import { Rounds } from '../../shared/planner/rounds.ts';
import { LIGHT_WEIGHT } from '../../shared/planner/weights.ts';

test("a shortage of memory gives tasks a whole worker only until the stream's round ends", () => {
  const job = { descriptor: builtinDescriptor('words'), params: {}, stream: true, skipBad: 0 } as JobSpec;
  const worker = 192 << 20;
  const flow = new JobPlanner(job);
  const startTask = () => {
    const [task] = flow.ready({ now: 0, capacities: { mapper: [worker], reducer: [] } });
    flow.start(task);
    return task;
  };
  flow.feed({ batches: 1, bytes: 10, closed: false });
  flow.abandon(startTask(), { kind: 'crowded', message: 'Out of memory.' });
  const retry = startTask();
  expect(retry.weight).toBe(worker);

  // A fused task publishes the round in its own copy of the state, and hands that back as JSON.
  const state = structuredClone(flow.state);
  new Rounds(job, flow.plan, state).publish();
  flow.commit(retry, { kind: 'fused', state: JSON.parse(JSON.stringify(state)) });
  flow.feed({ batches: 2, bytes: 20, closed: false });
  expect(startTask().weight).toBe(LIGHT_WEIGHT);
});
