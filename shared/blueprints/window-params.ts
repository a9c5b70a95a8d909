import { type Descriptor, type ParamValues, topicsInto } from '../model/descriptor.ts';
import { type Windows, windowsOf } from '../operators/window/windows.ts';
import { messageOf } from '../platform/errors.ts';
import type { Problem } from '../platform/validation/problems.ts';
import type { Params } from './definition.ts';

/** The parameters of a step that `takesWindows`, apart from its `time-zone`. */
export const windowParams = {
  window: { type: 'string', description: 'Groups by windows of time that are this long, such as 5m, day or month.' },
  slide: { type: 'string', description: 'Starts a window this often, so that windows overlap.' },
  session: { type: 'duration', min: 1, description: 'Groups by sessions, which end after a pause of this length.' },
  lateness: {
    type: 'duration',
    description: 'For how long after its end a window still takes records. By default, for as long as it is kept.',
  },
  retention: { type: 'duration', description: 'For how long after its end a window is kept. By default, for good.' },
} as const satisfies Params;

/** What is wrong with the windows that a job asks of a step. */
export function checkWindows(descriptor: Descriptor, params: ParamValues, step: string): Problem[] {
  if (!descriptor.steps[step].takesWindows) return [];
  let windows: Windows | undefined;
  try {
    windows = windowsOf({ descriptor, params }, step);
  } catch (error) {
    return [{ message: messageOf(error) }];
  }
  const stray = !windows && Object.keys(windowParams).find((name) => params[step][name]);
  if (stray) return [{ message: `The parameter ${stray} needs a window or a session.` }];
  if (!Number.isFinite(windows?.lateness)) return [];
  const paths = pathsFromInput(descriptor, step);
  if (Number.isNaN(paths)) {
    const need = "read the job's input, with nothing before it but steps that map or filter";
    return [{ message: `To have a lateness or a retention, the step ${step} must ${need}.` }];
  }
  if (paths === 1 || !windows?.gap || !Number.isFinite(windows.retention)) return [];
  return [{ message: `For its sessions to have a retention, the step ${step} must read only one input.` }];
}

/** In how many ways records reach a step. It is NaN if any come from ticks, or from a sink, which each round reads anew. */
function pathsFromInput(descriptor: Descriptor, step: string): number {
  const paths = topicsInto(descriptor, step).flatMap(([, { grouping, producers }]) => {
    if (grouping !== 'shuffle') return grouping === 'all' ? 0 : Number.NaN;
    if (producers.length === 0) return 1;
    return producers.map((from) => {
      const { keyed, source } = descriptor.steps[from.step];
      return keyed || source ? Number.NaN : pathsFromInput(descriptor, from.step);
    });
  });
  return paths.reduce((sum, count) => sum + count, 0);
}
