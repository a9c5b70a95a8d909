import { mapReduce } from 'smelt-mapreduce';
import type { Call } from './call.ts';

function faultOf(call: Partial<Call> | null): string | undefined {
  if (typeof call?.exchange !== 'string') return 'no exchange';
  if (!/Z$/.test(String(call.time)) || Number.isNaN(Date.parse(String(call.time)))) return 'no time in UTC';
  if (typeof call.seconds !== 'number' || call.seconds < 0) return 'no length';
  return undefined;
}

export default mapReduce({
  input: 'jsonl',
  inlets: { generated: 'call', posted: 'call' },
  outlets: { valid: 'call', invalid: 'rejection' },

  map(call: Partial<Call> | null, emit, { count }) {
    const fault = faultOf(call);
    if (fault === undefined) return emit(call);
    count(fault);
    emit.to('invalid')({ fault, call });
  },
});
