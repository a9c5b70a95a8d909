import { source } from 'smelt-mapreduce';
import type { Call } from './call.ts';

const START = Date.parse('2024-05-01T09:00:00Z');

/** Makes up ten seconds of calls for each tick. Every seventh call is faulty. */
export default source({
  params: {
    name: { type: 'string', description: "The exchange's name.", required: true },
    calls: { type: 'integer', description: 'Calls in each tick.', default: 3, min: 1 },
  },
  outlets: { out: 'call' },

  generate(tick, emit, { params }) {
    const time = new Date(START + tick * 10_000).toISOString();
    for (let n = tick * params.calls; n < (tick + 1) * params.calls; n++) {
      emit({ exchange: params.name, time, seconds: n % 7 === 6 ? -1 : 30 + (n % 5) * 15 } satisfies Call);
    }
  },
});
