import type { Descriptor, StepDescriptor } from '../model/descriptor.ts';
import { own } from '../platform/validation/options.ts';
import { type Path, type Problem, quote } from '../platform/validation/problems.ts';
import { suggest } from '../platform/validation/suggest.ts';
import { builtins } from './builtins/index.ts';
import { checkParam } from './params.ts';
import { SOURCE_PARAMS } from './step.ts';
import { checkTopics } from './verify-topics.ts';

/** Names become parts of paths, URLs and `step.name`. One that starts with a digit would change a map's order. */
export const NAME = /^[A-Za-z][\w-]{0,63}$/;
export const NAME_RULE = 'Start with a letter, and use up to 64 letters, digits, "-" and "_".';

/**
 * Every problem of a blueprint, each with the path to it. `unloaded` names steps that are missing from the
 * descriptor for a reason that has been reported, so that their ports are not blamed as well.
 */
export function verify(descriptor: Descriptor, unloaded: readonly string[] = []): Problem[] {
  const steps = Object.entries(descriptor.steps);
  const empty = steps.length + unloaded.length === 0;
  return [
    ...checkName('blueprint', descriptor.name, []),
    ...(empty ? [{ path: ['steps'], message: 'The blueprint has no steps. Add one under "steps".' }] : []),
    ...steps.flatMap(([name, step]) => [...checkStep(name, step)]),
    ...Object.keys(descriptor.topics).flatMap((name) => checkName('topic', name, ['topics', name])),
    ...checkTopics(descriptor, unloaded),
  ];
}

/** The mounts that a job's side files leave empty. */
export function checkMounts(descriptor: Descriptor, sideFiles: readonly string[]): Problem[] {
  return Object.entries(descriptor.steps).flatMap(([step, { mounts }]) =>
    Object.entries(mounts)
      .filter(([mount]) => !sideFiles.some((file) => file.startsWith(`${mount}/`)))
      .map(([mount, holds]) => ({
        path: ['steps', step],
        message: `The step ${step} needs files in the mount "${mount}" (${holds}). Map it to a folder: mounts: { ${mount}: FOLDER }`,
      })),
  );
}

function checkName(kind: string, name: string, path: Path): Problem[] {
  if (NAME.test(name)) return [];
  return [{ path, message: `${quote(name)} cannot name this ${kind}. ${NAME_RULE}` }];
}

function* checkStep(name: string, step: StepDescriptor): Generator<Problem> {
  const path = ['steps', name];
  const problem = (text: string): Problem => ({ path, message: `The step ${quote(name)} ${text}` });
  yield* checkName('step', name, path);
  const parts = { inlet: step.inlets, outlet: step.outlets, parameter: step.params, mount: step.mounts };
  for (const [kind, named] of Object.entries(parts)) {
    for (const part of Object.keys(named)) yield* checkName(kind, part, path);
  }
  for (const [param, declaration] of Object.entries(step.params)) yield* checkParam(param, declaration, path);

  if (step.builtin !== undefined && !builtins.has(step.builtin)) {
    yield problem(`uses ${quote(step.builtin)}, which is not a built-in. ${suggest(step.builtin, builtins.keys())}`);
  }
  if (Object.keys(step.outlets).length === 0) yield problem('needs an outlet.');
  if (step.source === Object.keys(step.inlets).length > 0) yield problem('must either have inlets or be a source.');
  if (!step.source) return;
  if (step.keyed) yield problem('is a source, so it cannot combine or reduce.');
  for (const [param, { type }] of Object.entries(SOURCE_PARAMS)) {
    const declared = own(step.params, param);
    if (declared?.type !== type || (declared.default === undefined && !declared.required)) {
      yield problem(`is a source, so its parameter ${param} must have the type ${type} and a default.`);
    }
  }
}
