import { resolveParams } from '../../shared/blueprints/params.ts';
import type { BlueprintListing } from '../../shared/jobs/answers.ts';
import type { Descriptor, ParamValues } from '../../shared/model/descriptor.ts';
import { type Resolved, resolveBlueprint, UnknownBlueprint } from '../blueprints/resolve.ts';
import { UsageError } from '../errors.ts';
import { type Api, blueprintPath } from './api.ts';
import type { BlueprintOptions, JobOptions } from './job-options.ts';

/** Finds a built-in, a blueprint's file, or a `NAME` or `NAME@VERSION` that is published on the cluster. */
export async function findBlueprint(
  name: string,
  cluster: Api | undefined,
  options: BlueprintOptions,
): Promise<Resolved> {
  try {
    return await resolveBlueprint(name, options);
  } catch (error) {
    if (!(cluster && error instanceof UnknownBlueprint)) throw error;
    const { blueprints } = await cluster.json<{ blueprints: BlueprintListing[] }>('GET', '/blueprints');
    const latest = blueprints.find((each) => each.name === name.split('@')[0]);
    const published = blueprints.filter(({ origin }) => origin === 'published').map((each) => each.name);
    if (!latest)
      throw new UsageError(error.message + (published.length > 0 ? ` Published: ${published.join(', ')}.` : ''));
    if (options.overrides || options.sideFile?.length) {
      throw new UsageError(
        `${name} is published, so --overrides and --side-file were settled then. Use -p, or run its file.`,
      );
    }
    const listed = latest.name === name ? latest : await cluster.json<BlueprintListing>('GET', blueprintPath(name));
    return { descriptor: { ...listed.descriptor, name }, sideFiles: new Map() };
  }
}

/** Checks the parameters as web will, before anything is sent. */
export function checkParams(descriptor: Descriptor, given: JobOptions['param'] = []): ParamValues {
  try {
    return resolveParams(descriptor, Object.fromEntries(given));
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}
