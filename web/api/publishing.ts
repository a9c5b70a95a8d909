// Published blueprints and their versions. Publishing again under a name keeps the version that it replaces.
import { isDeepStrictEqual } from 'node:util';
import { withFileParams } from '../../shared/blueprints/format-params.ts';
import { NAME } from '../../shared/blueprints/verify.ts';
import {
  type Published,
  published,
  type ShippedBlueprint,
  shippedFor,
  superseded,
  withdrawn,
} from '../../shared/jobs/assets.ts';
import type { Job } from '../../shared/model/job.ts';
import type { Store } from '../../shared/store/store.ts';
import { HttpError } from './http-error.ts';

/** A blueprint to run. `published` is set if it was found by a published name. */
export type FoundBlueprint = ShippedBlueprint & Pick<Job, 'published'> & { publishedAt?: number };

const versionOf = ({ version = 1 }: Published): number => version;
const idOf = (name: string, version: number): string => `${name}/${String(version).padStart(9, '0')}`;

export function found(name: string, record: Published): FoundBlueprint {
  const { descriptor, code, sideFiles, publishedAt } = record;
  return { descriptor, code, sideFiles, publishedAt, published: { name, version: versionOf(record) } };
}

/** Reads `NAME` or `NAME@VERSION`. Anything else gives no name. */
function parseReference(reference: string): { name?: string; version?: number } {
  const [, name = '', version] = /^([^@]*)(?:@([1-9]\d{0,8}))?$/.exec(reference) ?? [];
  return NAME.test(name) ? { name, version: version ? Number(version) : undefined } : {};
}

/** Finds `NAME@VERSION`, or the latest version of `NAME`. */
export async function findPublished({ records }: Store, reference: string): Promise<FoundBlueprint | undefined> {
  const { name, version } = parseReference(reference);
  const latest = name && (await records.get(published, name))?.value;
  if (!name || !latest) return undefined;
  if (version === undefined || version === versionOf(latest)) return found(name, latest);
  const earlier = version >= (latest.firstVersion ?? 1) && (await records.get(superseded, idOf(name, version)));
  return earlier ? found(name, earlier.value) : undefined;
}

/** Every version that a name has, oldest first. */
export async function versionsOf(
  { records }: Store,
  name: string,
): Promise<{ version: number; publishedAt: number }[]> {
  const latest = NAME.test(name) && (await records.get(published, name))?.value;
  if (!latest) return [];
  const after = idOf(name, (latest.firstVersion ?? 1) - 1);
  const earlier = (await records.list(superseded, { prefix: `${name}/`, after })).map(({ value }) => value);
  return [...earlier.filter((each) => versionOf(each) < versionOf(latest)), latest].map((each) => ({
    version: versionOf(each),
    publishedAt: each.publishedAt,
  }));
}

const isSame = (a: ShippedBlueprint, b: ShippedBlueprint): boolean => {
  const [first, second] = [a, b].map(({ descriptor, code, sideFiles }) =>
    JSON.parse(JSON.stringify([withFileParams(descriptor), code, sideFiles])),
  );
  return isDeepStrictEqual(first, second);
};

/** Makes a blueprint the latest version of a name. If it is that already, nothing changes, so this is safe to repeat. */
export async function addVersion({ records }: Store, name: string, shipped: ShippedBlueprint): Promise<FoundBlueprint> {
  for (;;) {
    const latest = await records.get(published, name);
    if (latest && isSame(latest.value, shipped)) return found(name, latest.value);
    const last = latest ? versionOf(latest.value) : ((await records.get(withdrawn, name))?.value.version ?? 0);
    // The copy is made first, so that a crash between the two writes loses no version.
    if (latest) await records.put(superseded, idOf(name, last), latest.value);
    const firstVersion = latest ? latest.value.firstVersion : last + 1;
    const record = { ...shipped, publishedAt: Date.now(), version: last + 1, firstVersion };
    if (await records.swap(published, name, latest?.version, record)) return found(name, record);
  }
}

/** Withdraws one earlier version, or a name with all its versions. Returns false if there is no such thing. */
export async function withdraw({ records }: Store, reference: string): Promise<boolean> {
  const { name, version } = parseReference(reference);
  for (;;) {
    const latest = name && (await records.get(published, name));
    if (!name || !latest) return false;
    const last = versionOf(latest.value);
    if (version === last) {
      const message = `${reference} is the latest version. Publish another in its place, or withdraw all of ${name}.`;
      throw new HttpError(409, 'latest-version', message);
    }
    if (version !== undefined) return records.remove(superseded, idOf(name, version));
    await records.put(withdrawn, name, { version: last });
    if (!(await records.remove(published, name, latest.version))) continue;
    for (const { id } of await records.list(superseded, { prefix: `${name}/` })) {
      if (id <= idOf(name, last)) await records.remove(superseded, id);
    }
    return true;
  }
}

/** Jobs of release 0.1.0 did not record their published name. It is the one whose first version they ran. */
async function publishedAs({ records }: Store, job: Job): Promise<Job['published']> {
  if (job.published !== undefined || !job.bundle) return job.published;
  const ran = shippedFor(job);
  for (const collection of [published, superseded]) {
    for (const { id, value } of await records.list(collection)) {
      const couldHaveRun = value.version === undefined && value.publishedAt <= job.createdAt;
      if (couldHaveRun && isSame(value, { ...ran, sideFiles: value.sideFiles })) {
        return { name: id.split('/')[0], version: 1 };
      }
    }
  }
  return null;
}

/**
 * What a rerun runs when it names no blueprint: the latest version of the job's published name, with the side files
 * that the job added. If the job has no such name, or it was withdrawn, that is the job's own code.
 */
export async function blueprintToRerun(store: Store, job: Job): Promise<FoundBlueprint> {
  const own = shippedFor(job);
  const ran = await publishedAs(store, job);
  const latest = ran && (await findPublished(store, ran.name));
  if (!latest) return { ...own, published: ran };
  const { sideFiles = own.sideFiles } = (await findPublished(store, `${ran.name}@${ran.version}`)) ?? {};
  const added = Object.entries(own.sideFiles).filter(([name, hash]) => sideFiles[name] !== hash);
  return { ...latest, sideFiles: { ...latest.sideFiles, ...Object.fromEntries(added) } };
}
