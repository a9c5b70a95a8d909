import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, resolve } from 'node:path';
import type { Descriptor } from '../../model/descriptor.ts';
import { isObject, isText } from '../../platform/validation/options.ts';
import { assertNoProblems, BlueprintError, type Problem, quote } from '../../platform/validation/problems.ts';
import { builtins } from '../builtins/index.ts';
import { describePipeline } from '../describe.ts';
import { bundleFile, bundleSteps } from './bundle.ts';
import type { Inspection, InspectRequest } from './inspect.ts';
import { nearbyFile } from './nearby.ts';
import { readUtf8 } from './utf8.ts';

/** A blueprint as it travels: what it is, and the code that `load.ts` takes. */
export interface Built {
  descriptor: Descriptor;
  code: string;
}

/** The bundle of a blueprint whose steps are all built-ins. */
export const NO_CODE = '// Built-ins only.\n';
export const SCRIPT_FILE = /\.[cm]?[jt]sx?$/;
export const YAML_FILE = /\.ya?ml$/i;

/** Runs a bundle's top level, in this thread or in one that can be stopped. */
export type Inspector = (request: InspectRequest) => Inspection | Promise<Inspection>;

/** Bundles and verifies a script or a pipeline in YAML. Throws a `BlueprintError` with every problem and its place. */
export function readBlueprint(file: string, inspector: Inspector): Promise<Built> {
  return YAML_FILE.test(file) ? readPipeline(file, inspector) : readScript(file, inspector);
}

/** The file's name, made fit to name a blueprint. */
function nameOf(file: string): string {
  const name = basename(file)
    .replace(/\.[^.]*$/, '')
    .normalize('NFD')
    .replace(/\p{M}/gu, '')
    .replace(/[^\w-]+/g, '-')
    .replace(/^[^a-z]+|-+$/gi, '');
  return name.slice(0, 64) || 'blueprint';
}

async function readScript(file: string, inspector: Inspector): Promise<Built> {
  const code = await bundleFile(file).catch((error: unknown) => {
    if (!(error instanceof BlueprintError)) throw error;
    throw new BlueprintError(error.problems.map((problem) => ({ ...problem, place: problem.place ?? file })));
  });
  const { descriptor, problems } = await inspector({ name: nameOf(file), code, folder: dirname(file) });
  if (!descriptor || problems.length > 0) {
    throw new BlueprintError(
      problems.map((problem) => locateInScript({ ...problem, place: problem.place ?? `${file}:1` })),
    );
  }
  return { descriptor, code };
}

/** Moves a problem on from the call that raised it to the option at fault, by finding each name on its path in turn. */
function locateInScript(problem: Problem): Problem {
  const [, file, start] = /^(.*):(\d+)$/.exec(problem.place ?? '') ?? [];
  if (!file || !existsSync(file)) return problem;
  const lines = readFileSync(file, 'utf8').split('\n');
  let line = Number(start) - 1;
  for (const name of (problem.path ?? []).filter(isText).filter((part) => /^[\w-]+$/.test(part))) {
    const key = new RegExp(`(?<![\\w.-])${name}['"]?\\s*[:(]`);
    line = Math.max(
      line,
      lines.findIndex((text, i) => i >= line && key.test(text)),
    );
  }
  return { ...problem, place: `${file}:${line + 1}` };
}

async function readPipeline(file: string, inspector: Inspector): Promise<Built> {
  const { parseYaml } = await import('../../platform/validation/yaml.ts');
  const { value, locate } = parseYaml(file, readUtf8(file));
  const [name, folder] = [nameOf(file), dirname(file)];
  const problems: Problem[] = [];

  const used = usedFiles(value);
  const files = new Map<string, string>();
  for (const [step, use] of used) {
    const fault = faultOfStepFile(folder, use);
    if (fault) problems.push({ path: ['steps', step, 'use'], message: fault });
    else files.set(step, use);
  }
  const code = await bundleSoundSteps(folder, files, problems);
  const inspection = code === NO_CODE ? undefined : await inspector({ name, code, folder });
  problems.push(...(inspection?.problems.map(locateInScript) ?? []));

  const described = describePipeline(
    name,
    value,
    new Map([...used.keys()].map((step) => [step, inspection?.steps.get(step)])),
  );
  assertNoProblems(locate([...problems, ...described.problems]));
  return { descriptor: described.descriptor, code };
}

/** The steps whose `use` is a path, each with that path as an import takes it. */
function usedFiles(definition: unknown): Map<string, string> {
  const steps = isObject(definition) && isObject(definition.steps) ? definition.steps : {};
  return new Map(
    Object.entries(steps).flatMap(([step, given]) => {
      const use = isObject(given) ? given.use : undefined;
      if (!isText(use) || builtins.has(use) || !/[./]/.test(use)) return [];
      return [[step, isAbsolute(use) || /^\.\.?\//.test(use) ? use : `./${use}`]];
    }),
  );
}

function faultOfStepFile(folder: string, use: string): string | undefined {
  if (!existsSync(resolve(folder, use))) {
    return `There is no file ${quote(use)}. ${nearbyFile(folder, use) ?? 'Its path starts at this file.'}`;
  }
  return SCRIPT_FILE.test(use)
    ? undefined
    : `A step is a .ts or .js file, or a built-in, and ${quote(use)} is neither.`;
}

/** A step that cannot be bundled is reported and left out, so that the others can still be checked. */
async function bundleSoundSteps(folder: string, files: Map<string, string>, problems: Problem[]): Promise<string> {
  if (files.size === 0) return NO_CODE;
  try {
    return await bundleSteps(folder, files);
  } catch (error) {
    const sound = new Map<string, string>();
    for (const [step, use] of files) {
      await bundleSteps(folder, new Map([[step, use]])).then(
        () => sound.set(step, use),
        (failure: unknown) => {
          if (!(failure instanceof BlueprintError)) throw failure;
          problems.push(...failure.problems.map((problem) => ({ ...problem, path: ['steps', step, 'use'] })));
        },
      );
    }
    if (sound.size === files.size) throw error;
    return bundleSoundSteps(folder, sound, problems);
  }
}
