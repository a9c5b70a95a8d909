import { createRequire, isBuiltin } from 'node:module';
import { compileFunction } from 'node:vm';
import type { Descriptor, ParamValues } from '../model/descriptor.ts';
import type { Step } from '../operators/step.ts';
import { own } from '../platform/validation/options.ts';
import { quote, refuse } from '../platform/validation/problems.ts';
import { builtins } from './builtins/index.ts';
import { type BundledFiles, filesIn, withBundledFiles } from './bundled-files.ts';
import type { StepBlueprint } from './definition.ts';
import * as api from './index.ts';
import type { Blueprint } from './pipeline.ts';
import { rememberBundle } from './stack.ts';
import { runnableStep } from './step.ts';

export const PACKAGE = 'smelt-mapreduce';

/** What a bundle exports: a blueprint or, for a pipeline in YAML, the module of each step that is not a built-in. */
export interface BundleExports {
  default?: Blueprint;
  modules?: Record<string, () => { default?: Blueprint }>;
}

/** The steps of a job, ready to run. `code` is its bundle; a blueprint of built-ins needs none. */
export function loadSteps(
  descriptor: Descriptor,
  params: ParamValues,
  code: string | undefined,
  internalSteps?: Record<string, StepBlueprint>,
): Record<string, Step> {
  return stepsOf(descriptor, params, code === undefined ? {} : evaluate(code), internalSteps);
}

export function stepsOf(
  descriptor: Descriptor,
  params: ParamValues,
  bundle: BundleExports,
  internalSteps: Record<string, StepBlueprint> = {},
): Record<string, Step> {
  return Object.fromEntries(
    Object.entries(descriptor.steps).map(([name, { builtin }]) => {
      const step =
        builtin === undefined ? bundledStep(bundle, name) : (builtins.get(builtin) ?? own(internalSteps, builtin));
      if (!step) refuse(`The code of the step ${quote(name)} is missing. Build the blueprint again.`);
      return [name, runnableStep(step, own(params, name) ?? {})];
    }),
  );
}

/** The latest bundle. Each job runs its top level afresh, but keeps the machine code that earlier jobs have had made. */
let compiled: { code: string; run: ReturnType<typeof compileFunction> } | undefined;

/** Runs a bundle's top level. It gets the running copy of the API, so that `BadRecord` and `Decimal` are the engine's. */
export function evaluate(code: string): BundleExports {
  const module = { exports: {} };
  if (compiled?.code !== code)
    compiled = {
      code,
      run: compileFunction(code, ['module', 'exports', 'require'], { filename: rememberBundle(code) }),
    };
  compiled.run.call(undefined, module, module.exports, requireFor(filesIn(code)));
  // In CommonJS, the blueprint may be `module.exports` itself.
  return 'definition' in Object(module.exports) ? { default: module.exports as Blueprint } : (module.exports ?? {});
}

/** The `require` of a bundle, for what the bundler left out. */
function requireFor(files: BundledFiles): (id: string) => unknown {
  const nodeRequire = createRequire(import.meta.url);
  const fs = withBundledFiles(nodeRequire('node:fs'), files);
  const resolve = (id: string): string => {
    if (id === PACKAGE || isBuiltin(id)) return id;
    const message = `Cannot find module '${id}': it is not in the bundle. Import it by a fixed name, and install it.`;
    throw Object.assign(new Error(message), { code: 'MODULE_NOT_FOUND' });
  };
  const provide = (id: string): unknown => {
    const name = resolve(id).replace(/^node:/, '');
    if (name === PACKAGE) return api;
    if (name === 'fs') return fs;
    return name === 'fs/promises' ? Reflect.get(fs, 'promises') : nodeRequire(id);
  };
  return Object.assign(provide, { resolve });
}

function bundledStep(bundle: BundleExports, name: string): StepBlueprint<never, never> | undefined {
  const blueprint = bundle.default ?? own(bundle.modules ?? {}, name)?.().default;
  const step = blueprint?.kind === 'pipeline' ? own(blueprint.definition.steps, name)?.use : blueprint;
  return typeof step === 'object' ? step : undefined;
}
