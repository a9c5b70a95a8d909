import { expect } from 'vitest';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import { loadSteps } from '../../shared/blueprints/load.ts';
import { resolveParams } from '../../shared/blueprints/params.ts';
import { type InProcessJob, runInProcess } from '../../shared/planner/in-process.ts';
import { goesThroughApps, runOnApps } from './apps.ts';
import { defaultStoreKind } from './default-store.ts';

export type Files = Record<string, string | Uint8Array>;
type Options = Partial<InProcessJob>;

export const filesOf = (files: Files, flags = {}) =>
  Object.entries(files).map(([name, content]) => ({ name, bytes: Buffer.from(content), ...flags }));

/** Runs a built-in in memory or, for the suites in test/mongodb, through the real apps. */
export function runBuiltin(name: string, files: Files, given = {}, options: Options = {}) {
  const job = { blueprint: name, params: given, batches: [filesOf(files)], ...options };
  if (goesThroughApps()) return runOnApps(job);
  const descriptor = builtinDescriptor(name);
  const params = resolveParams(descriptor, given);
  const steps = loadSteps(descriptor, params, undefined);
  return runInProcess({ descriptor, params, steps, batches: job.batches, ...options });
}

/** A built-in's rows, as pairs of key and value. */
export async function pairsOf(name: string, files: Files, params = {}, options: Options = {}) {
  const { results } = await runBuiltin(name, files, params, options);
  return results.result.map(({ key, value }) => [key, value]);
}

/** The message with which a built-in fails. */
export async function refusalOf(name: string, files: Files, params = {}, options: Options = {}) {
  const error = await runBuiltin(name, files, params, options).then(
    ({ results }) => expect.unreachable(`The job gave ${results.result.length} rows.`),
    (thrown) => thrown,
  );
  if (!error.failure) throw error;
  return error.failure.message;
}

/** The default chunk size, and then every size from 1 byte to one past the longest file. */
export function everyChunkSize(files: Files) {
  // The apps run an input only once, and the other sizes would repeat the suite that runs in memory.
  if (defaultStoreKind() === 'mongodb') return [undefined];
  const longest = Math.max(...Object.values(files).map((content) => Buffer.from(content).length));
  return [undefined, ...Array.from({ length: longest + 1 }, (_, index) => index + 1)];
}
