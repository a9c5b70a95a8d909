import type { Key } from '../../model/data.ts';
import type { Emit } from '../step.ts';
import type { Outlet } from './outlet.ts';

/** The step whose `emit` it is. */
export interface Emitter {
  /** One of its functions has been called, and has yet to return or to settle its promise. */
  readonly isCalled: boolean;
  failFromCallback(error: Error): void;
}

const UNAWAITED =
  'emit was called after the function that it was given to had ended, so the result would depend on timing. ' +
  'Make the function async, and await all that it starts.';

/** The `emit` that a step's functions get. It goes to the first outlet. */
export function emitOf(outlets: ReadonlyMap<string, Outlet>, emitter: Emitter): Emit {
  const to = (name: string): Emit => {
    const emit = emits.get(name);
    if (emit) return emit;
    throw new Error(
      `The step has no outlet ${name} to emit on here. It has: ${[...emits.keys()].join(', ') || 'none'}.`,
    );
  };
  const bind = (outlet: Outlet): Emit => {
    const emit = (...emitted: unknown[]): void => {
      if (!emitter.isCalled) emitter.failFromCallback(new Error(UNAWAITED));
      else if (emitted.length === 1) outlet(undefined, emitted[0]);
      else if (emitted[0] !== undefined) outlet(emitted[0] as Key, emitted[1]);
      else throw new TypeError('emit was given undefined for a key. Use a string, a number or an array of those.');
    };
    return Object.assign(emit, { to });
  };
  const emits = new Map([...outlets].map(([name, outlet]) => [name, bind(outlet)]));
  return emits.values().next().value ?? bind(cannotEmit);
}

function cannotEmit(): never {
  throw new Error('teardown also ends the tasks that only reduce, and cannot emit there. Emit only what map gathered.');
}
