import { join } from 'node:path';
import type { Descriptor, StepDescriptor } from '../../model/descriptor.ts';
import { BlueprintError, type Problem, refuse } from '../../platform/validation/problems.ts';
import { describe, isBlueprint } from '../describe.ts';
import { evaluate } from '../load.ts';
import type { Blueprint } from '../pipeline.ts';
import { packageThatThrew, userFrames } from '../stack.ts';
import { describeStep } from '../step.ts';

export interface InspectRequest {
  name: string;
  code: string;
  /** Where the bundle's files are, as messages should give it. */
  folder: string;
}

/** What running a bundle's top level shows. It is plain data, so it can leave a thread. */
export interface Inspection {
  /** For a blueprint's own file. */
  descriptor?: Descriptor;
  /** For a pipeline in YAML: each step that loaded. */
  steps: Map<string, StepDescriptor>;
  problems: Problem[];
}

export function inspect({ name, code, folder }: InspectRequest): Inspection {
  const inspection: Inspection = { steps: new Map(), problems: [] };
  const attempt = (step: string | undefined, action: () => void): void => {
    try {
      action();
    } catch (error) {
      const [frame] = userFrames(error);
      const place = frame && `${join(folder, frame.file)}:${frame.line}`;
      const problems = error instanceof BlueprintError ? error.problems : [{ message: describeThrow(error) }];
      const path = step === undefined || place ? undefined : ['steps', step, 'use'];
      inspection.problems.push(...problems.map((problem) => ({ ...problem, place, path: path ?? problem.path })));
    }
  };

  attempt(undefined, () => {
    const bundle = evaluate(code);
    if (bundle.default !== undefined || !bundle.modules) {
      Object.assign(inspection, describe(name, blueprintIn(bundle)));
      return;
    }
    for (const [step, load] of Object.entries(bundle.modules)) {
      attempt(step, () => {
        const blueprint = blueprintIn(load());
        if (blueprint.kind === 'pipeline') refuse('A pipeline cannot be a step. List its steps here instead.');
        inspection.steps.set(step, describeStep(blueprint));
      });
    }
  });
  return inspection;
}

function describeThrow(error: unknown): string {
  const name = packageThatThrew(error);
  if (name === undefined || String(error).includes(`The package ${name} `)) return String(error);
  return `The package ${name} failed while the blueprint was loading: ${error}`;
}

function blueprintIn(module: { default?: unknown }): Blueprint {
  if (isBlueprint(module.default)) return module.default;
  const [named] = Object.entries(module).find(([, value]) => isBlueprint(value)) ?? [];
  const fault =
    module.default === undefined ? 'The file has no default export.' : 'The default export is not a blueprint.';
  return refuse(`${fault} Write: export default ${named ?? 'mapReduce({ … })'};`);
}
