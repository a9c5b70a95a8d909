import assert from 'node:assert';
import { prepare } from '../../connectors/upload/prepare.ts';
import type { PrepareOutput, SpecOf } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { planOf } from '../plan.ts';
import { formatFor } from './read-input.ts';

export async function runPrepare(taskContext: TaskContext, { stage }: SpecOf<'prepare'>): Promise<PrepareOutput> {
  const { job, state, io, liveness, batch, newFolder, shouldStop } = taskContext;
  const { source } = planOf(job.descriptor).stages[stage];
  assert(source.kind === 'input' && state.round, 'Only a stage that reads input is prepared, and only in a round.');
  const prepared = await prepare({
    format: formatFor(taskContext, source.topic, source.port),
    input: source.topic,
    cursor: state.stages[stage].cursor,
    through: state.round.through,
    closes: state.round.closes,
    chunkSize: job.chunkSize,
    limits: job.limits,
    stream: job.stream,
    name: newFolder(),
    io,
    batch,
    shouldStop: () => {
      liveness.beat();
      return shouldStop();
    },
  });
  return { kind: 'prepare', ...prepared };
}
