import { type Emit, mapReduce, windowOf } from 'smelt-mapreduce';
import type { Call } from './call.ts';

export default mapReduce({
  params: { window: { type: 'duration', description: 'The width of a window.', default: '5m', min: '1s' } },
  inlets: { in: 'call' },
  columns: { key: ['window', 'exchange'] },

  map(call: Call, emit: Emit<[string, string], { calls: number; seconds: number }>, { params }) {
    emit([windowOf(new Date(call.time), params.window), call.exchange], { calls: 1, seconds: Math.ceil(call.seconds) });
  },
  combine: (a, b) => ({ calls: a.calls + b.calls, seconds: a.seconds + b.seconds }),
});
