import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { STEP_SETTINGS, withSettings } from '../../shared/blueprints/describe.ts';
import { readUtf8 } from '../../shared/blueprints/files/utf8.ts';
import type { Descriptor } from '../../shared/model/descriptor.ts';
import { checkOptions, isObject, isTextMap, MAP, own } from '../../shared/platform/validation/options.ts';
import { assertNoProblems, quote } from '../../shared/platform/validation/problems.ts';
import { suggest } from '../../shared/platform/validation/suggest.ts';
import { parseYaml } from '../../shared/platform/validation/yaml.ts';

export interface Overridden {
  descriptor: Descriptor;
  /** The folder of each mount. */
  mounts: Record<string, string>;
}

/** Applies a local file like `{ steps: { count: { params, parallelism } }, mounts: { name: folder } }`. */
export function applyOverrides(descriptor: Descriptor, file: string): Overridden {
  const { value, locate } = parseYaml(file, readUtf8(file));
  const problems = checkOptions('A file of overrides', value ?? {}, {
    steps: MAP,
    mounts: ['a map of names to folders', isTextMap],
  });
  const given = isObject(value) ? value : {};

  const steps = { ...descriptor.steps };
  for (const [name, settings] of Object.entries(isObject(given.steps) ? given.steps : {})) {
    const path = ['steps', name];
    const step = own(steps, name);
    problems.push(...checkOptions(`The step ${quote(name)}`, settings, STEP_SETTINGS, path));
    if (!step)
      problems.push({ path, message: `There is no step ${quote(name)}. ${suggest(name, Object.keys(steps))}` });
    else if (isObject(settings)) steps[name] = withSettings(name, step, settings, problems);
  }

  const declared = Object.values(steps).flatMap((step) => Object.keys(step.mounts));
  const mounts: Record<string, string> = {};
  for (const [name, folder] of Object.entries(isTextMap(given.mounts) ? given.mounts : {})) {
    const path = ['mounts', name];
    mounts[name] = resolve(dirname(file), folder);
    if (!declared.includes(name)) {
      problems.push({ path, message: `No step has the mount ${quote(name)}. ${suggest(name, new Set(declared))}` });
    } else if (!statSync(mounts[name], { throwIfNoEntry: false })?.isDirectory()) {
      problems.push({ path, message: `There is no folder ${quote(folder)}. Its path starts at this file.` });
    }
  }

  assertNoProblems(locate(problems));
  return { descriptor: { ...descriptor, steps }, mounts };
}
