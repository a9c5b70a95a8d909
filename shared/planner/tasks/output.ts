import { bytesOfValue, valueOfBytes } from '../../columns/value-codec.ts';
import type { Part, ReducingWriter } from '../../connectors/output.ts';
import type { Key, Value } from '../../model/data.ts';
import type { OutputReport } from '../../model/output-state.ts';
import type { SpecOf } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';

/** Takes one step towards writing a result to its place. `step` is the step that produced the result. */
export async function runOutput(
  taskContext: TaskContext,
  { output, action, part: index }: SpecOf<'output'>,
  step: string,
): Promise<OutputReport> {
  const { job, state, places } = taskContext;
  const writer = places.writer(output);
  if (action === 'begin') return { kind: 'output', ...(await writer.begin()) };
  const { draft, parts = [] } = state.outputs?.[output] ?? {};
  if (action === 'commit')
    await writer.commit(
      draft,
      parts.map((part) => part?.receipt),
    );
  else if (action === 'discard') await writer.discard(draft);
  else {
    const { result = '', mode } = job.places?.outputs[output] ?? {};
    const rowAt = (share: number): number => Math.floor((state.results[result].rows * share) / parts.length);
    const part = { index, from: rowAt(index), to: rowAt(index + 1) };
    if (mode !== 'reduce') return { kind: 'output', receipt: await writer.write(draft, part) };
    await writeReduced(taskContext, step, writer, draft, part);
  }
  return { kind: 'output' };
}

/** The draft gets the final values, so that making it visible twice does not fold anything in twice. */
async function writeReduced(
  { steps, liveness }: TaskContext,
  step: string,
  writer: ReducingWriter,
  draft: unknown,
  part: Part,
): Promise<void> {
  const reduce = steps[step].outputReducer?.();
  for (let { from } = part; from < part.to; ) {
    const rows = valueOfBytes(await writer.readWithExisting({ ...part, from })) as [Key, Value, Value?][];
    const reduced = rows.map(([key, value, existing]) => {
      liveness.beat();
      return [key, existing === undefined ? value : reduce?.(key, existing, value)];
    });
    await writer.writeReduced(draft, from, bytesOfValue(reduced));
    from += rows.length;
  }
}
