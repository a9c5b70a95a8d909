import { mapReduce } from 'smelt-mapreduce';
import { stepsOf } from '../../shared/blueprints/load.ts';
import { describeAlone } from '../../shared/blueprints/step.ts';
import { runInProcess } from '../../shared/planner/in-process.ts';

/** A result that holds these rows in this order. A seed spreads it over many runs and blocks. */
export async function resultOf(rows, { seed, columns } = {}) {
  const blueprint = mapReduce({ map: (line, emit) => emit(...rows[Number(line)]), columns });
  const descriptor = describeAlone('test', blueprint);
  const { io, tables } = await runInProcess({
    descriptor,
    params: {},
    steps: stepsOf(descriptor, {}, { default: blueprint }),
    batches: [[{ name: 'in', bytes: Buffer.from(rows.map((_, i) => `${i}\n`).join('')) }]],
    chunkSize: seed === undefined ? undefined : 20,
    seed,
  });
  const read = async (name, into) => {
    into.set(io.read(name));
    return io.read(name).length;
  };
  return [{ read }, tables.result];
}
