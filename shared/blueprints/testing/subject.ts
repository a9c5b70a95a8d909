import { fileURLToPath } from 'node:url';
import type { Descriptor } from '../../model/descriptor.ts';
import { assertNoProblems, quote, refuse } from '../../platform/validation/problems.ts';
import { suggest } from '../../platform/validation/suggest.ts';
import { builtinDescriptor, builtins } from '../builtins/index.ts';
import { describe, isBlueprint } from '../describe.ts';
import { inspect } from '../files/inspect.ts';
import { readBlueprint } from '../files/read.ts';
import { type BundleExports, evaluate } from '../load.ts';
import type { Blueprint } from '../pipeline.ts';

/** What to test: a blueprint, a built-in's name, or the path of a `.ts`, `.js` or `.yml` file. */
export type Subject = Blueprint | string | URL;

export interface Loaded {
  descriptor: Descriptor;
  bundle: BundleExports;
}

/** A file is bundled as `smelt run` bundles it. A blueprint given as a value is the one step, or pipeline, `test`. */
export async function load(subject: Subject): Promise<Loaded> {
  if (isBlueprint(subject)) {
    const { descriptor, problems } = describe('test', subject);
    assertNoProblems(problems);
    return { descriptor, bundle: { default: subject } };
  }
  const path = subject instanceof URL ? fileURLToPath(subject) : subject;
  if (typeof path !== 'string') refuse('Give a blueprint made by mapReduce(), source() or pipeline(), or its file.');
  if (path.includes('.')) {
    const { descriptor, code } = await readBlueprint(path, inspect);
    return { descriptor, bundle: evaluate(code) };
  }
  const descriptor = builtinDescriptor(path);
  return descriptor
    ? { descriptor, bundle: {} }
    : refuse(`There is no built-in ${quote(path)}. ${suggest(path, builtins.keys())}`);
}
