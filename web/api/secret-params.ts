import type { Descriptor, ParamValues } from '../../shared/model/descriptor.ts';
import { MASK } from '../../shared/platform/settings.ts';
import { own } from '../../shared/platform/validation/options.ts';

/** An earlier job's secrets, by `step.name`, where the blueprint still keeps them secret and the request is silent. */
export function carriedSecrets(
  earlier: ParamValues,
  { steps }: Descriptor,
  given: Record<string, string>,
): Record<string, unknown> {
  const carried = Object.entries(earlier).flatMap(([step, values]) =>
    Object.entries(values)
      .filter(([name]) => own(own(steps, step)?.params ?? {}, name)?.type === 'secret' && !Object.hasOwn(given, name))
      .map(([name, value]) => [`${step}.${name}`, value]),
  );
  return Object.fromEntries(carried);
}

/** Separates the values of the secret parameters from those that a job shows, where a mask takes their place. */
export function hideSecrets({ steps }: Descriptor, params: ParamValues): { shown: ParamValues; hidden: ParamValues } {
  const shown = structuredClone(params);
  const hidden: ParamValues = {};
  for (const [step, values] of Object.entries(params)) {
    for (const name of Object.keys(values).filter((each) => steps[step].params[each].type === 'secret')) {
      hidden[step] = { ...hidden[step], [name]: values[name] };
      shown[step][name] = MASK;
    }
  }
  return { shown, hidden };
}
