import type { Sink } from '../../model/planner-state.ts';
import type { RangeOutput, SpecOf } from '../../model/task.ts';
import type { Assignment } from '../../operators/assignment.ts';
import { planOf, type Source } from '../plan.ts';
import { Circuit } from './circuit.ts';
import { readInput } from './read-input.ts';
import { readSink } from './read-sink.ts';

/** Runs a stage over a range of its positions, or as much of it as there is time for. */
export async function runRange(assignment: Assignment, spec: SpecOf<'range'>): Promise<RangeOutput> {
  const { stages, sinks } = planOf(assignment.job.descriptor);
  const stage = stages[spec.stage];
  const sink = stage.source.kind === 'sink' ? sinks.get(stage.source.sink) : undefined;
  let startedAt = performance.now();
  const spansPast: Assignment['spansPast'] = (...where) => {
    const waitedFrom = performance.now();
    const spans = assignment.spansPast(...where);
    startedAt += performance.now() - waitedFrom;
    return spans;
  };
  const circuit = new Circuit(
    { ...assignment, spansPast },
    stage,
    spec.from,
    sink?.kind === 'shuffle' ? sink.step : undefined,
  );
  await circuit.start();
  const to = await read(circuit, stage.source, sink, spec);
  const busyMs = performance.now() - startedAt;
  const written = await circuit.finish();
  return { kind: 'range', to, ...written, busyMs, flushMs: performance.now() - startedAt - busyMs };
}

function read(circuit: Circuit, source: Source, sink: Sink | undefined, spec: SpecOf<'range'>): Promise<number> {
  if (source.kind === 'input') return readInput(circuit, source.topic, source.port, spec);
  return source.kind === 'ticks' ? readTicks(circuit, source.step, spec) : readSink(circuit, sink as Sink, spec);
}

async function readTicks(circuit: Circuit, step: string, { from, to }: SpecOf<'range'>): Promise<number> {
  for (let tick = from; tick < to; tick++) {
    if (tick > from && circuit.assignment.shouldStop()) return tick;
    circuit.runner(step).accept(tick, '');
    await circuit.scene.settle();
  }
  return to;
}
