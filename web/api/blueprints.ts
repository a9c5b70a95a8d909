import { createHash } from 'node:crypto';
import * as z from 'zod/mini';
import { builtinDescriptor, builtinDescriptors } from '../../shared/blueprints/builtins/index.ts';
import { withFileParams } from '../../shared/blueprints/format-params.ts';
import { NAME } from '../../shared/blueprints/verify.ts';
import type { BlueprintListing } from '../../shared/jobs/answers.ts';
import {
  assetFolder,
  assets,
  everyPublished,
  published,
  type ShippedBlueprint,
  useAsset,
} from '../../shared/jobs/assets.ts';
import { freshName } from '../../shared/jobs/id.ts';
import type { Job } from '../../shared/model/job.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { quote } from '../../shared/platform/validation/problems.ts';
import { suggest } from '../../shared/platform/validation/suggest.ts';
import { type Extent, readExtent } from '../../shared/store/extent.ts';
import type { Store } from '../../shared/store/store.ts';
import { update } from '../../shared/store/update.ts';
import { ExtentWriter } from '../input/extent-writer.ts';
import { HttpError } from './http-error.ts';
import { addVersion, type FoundBlueprint, findPublished, found, versionsOf } from './publishing.ts';
import { parseJson } from './route.ts';

export const HASH = /^[0-9a-f]{64}$/;

/** A task holds an asset whole. */
const MAX_ASSET_BYTES = 64 * 2 ** 20;
/** It is copied into the record of every job that runs it. */
const MAX_SHIPPED_BYTES = 2 * 2 ** 20;

const hash = z.string('a SHA-256 in hex').check(z.regex(HASH, 'a SHA-256 in hex'));

export const shippedSchema = z.strictObject(
  {
    descriptor: z.looseObject({}, 'the descriptor that smelt build writes'),
    code: z.optional(hash),
    sideFiles: z.optional(z.record(z.string(), hash, 'an object of hashes by file name')),
  },
  'an object with only descriptor, code and sideFiles',
);

/** Verifies a blueprint from its descriptor alone. */
export async function checkShipped(given: z.output<typeof shippedSchema>): Promise<ShippedBlueprint> {
  const { parseDescriptor } = await import('../../shared/blueprints/submitted.ts');
  const descriptor = parseDescriptor(given.descriptor);
  const uncoded = Object.keys(descriptor.steps).find((step) => !descriptor.steps[step].builtin);
  if (uncoded && !given.code) {
    throw new HttpError(
      400,
      'bad-blueprint',
      `The step ${uncoded} is no built-in, so give the hash of its code as "code".`,
    );
  }
  return { descriptor, code: given.code, sideFiles: given.sideFiles ?? {} };
}

export const listingOf = ({ descriptor, published, publishedAt }: FoundBlueprint): BlueprintListing => ({
  name: published?.name ?? descriptor.name,
  origin: published ? 'published' : 'built-in',
  descriptor: published ? withFileParams(descriptor) : descriptor,
  version: published?.version,
  publishedAt,
});

/** The built-ins, then the latest version of each published name. */
export async function listBlueprints({ records }: Store): Promise<BlueprintListing[]> {
  const builtins = builtinDescriptors().map((descriptor) => ({ descriptor, sideFiles: {} }));
  return [...builtins, ...(await records.list(published)).map(({ id, value }) => found(id, value))].map(listingOf);
}

/** Finds a built-in or a published blueprint. */
export async function findNamed(store: Store, reference: string | undefined, status = 400): Promise<FoundBlueprint> {
  const descriptor = builtinDescriptor(reference ?? '');
  const named = descriptor ? { descriptor, sideFiles: {} } : await findPublished(store, reference ?? '');
  if (named) return named;
  const [name] = (reference ?? '').split('@');
  const versions = (await versionsOf(store, name)).map(({ version }) => version);
  const names = (await listBlueprints(store)).map((listing) => listing.name);
  const cause = reference
    ? `There is no blueprint ${quote(reference)}.`
    : 'The query names no blueprint, as in ?blueprint=words.';
  const remedy = versions.length > 0 ? `The versions of ${name} are: ${versions.join(', ')}.` : suggest(name, names);
  throw new HttpError(status, 'unknown-blueprint', `${cause} ${remedy}`);
}

/** `name` is a built-in's, a published one with or without `@VERSION`, or the hash of a shipped blueprint. */
export async function findBlueprint(store: Store, name: string | undefined): Promise<FoundBlueprint> {
  if (name && HASH.test(name)) {
    const extent = await findAsset(store, name, 'The blueprint');
    if (extent.size > MAX_SHIPPED_BYTES) throw tooLarge("A shipped blueprint's JSON", MAX_SHIPPED_BYTES);
    return checkShipped(parseJson(await readExtent(store.blobs, extent), shippedSchema, 'The blueprint'));
  }
  return findNamed(store, name);
}

/** Whether a blueprint's code is a built-in's, or is published now under any name. */
export async function isOffered(store: Store, { code }: ShippedBlueprint): Promise<boolean> {
  return !code || (await everyPublished(store)).some((each) => each.code === code);
}

async function findAsset(store: Store, hash: string, subject: string): Promise<Extent> {
  const extent = HASH.test(hash) ? await useAsset(store, hash, Date.now()) : undefined;
  if (extent) return extent;
  throw new HttpError(
    400,
    'unknown-asset',
    `${subject} is not stored as ${quote(hash)}. PUT it to /api/assets/HASH first.`,
  );
}

/** Where a blueprint's code and side files are stored. */
export async function findAssets(store: Store, shipped: ShippedBlueprint): Promise<Pick<Job, 'bundle' | 'sideFiles'>> {
  const sideFiles = await Promise.all(
    Object.entries(shipped.sideFiles).map(async ([name, hash]) => [
      name,
      await findAsset(store, hash, `The side file ${quote(name)}`),
    ]),
  );
  const bundle = shipped.code ? await findAsset(store, shipped.code, "The blueprint's code") : undefined;
  return { bundle, sideFiles: Object.fromEntries(sideFiles) };
}

export async function publish(store: Store, name: string, shipped: ShippedBlueprint): Promise<BlueprintListing> {
  if (!NAME.test(name) || HASH.test(name) || builtinDescriptor(name)) {
    const rule = 'Choose a name that no built-in has: a letter, then up to 63 letters, digits, "-" and "_".';
    throw new HttpError(400, 'bad-name', `A blueprint cannot be published as ${quote(name)}. ${rule}`);
  }
  if (JSON.stringify(shipped).length > MAX_SHIPPED_BYTES) throw tooLarge("A blueprint's JSON", MAX_SHIPPED_BYTES);
  await findAssets(store, shipped);
  return listingOf(await addVersion(store, name, shipped));
}

const tooLarge = (subject: string, limit: number): HttpError =>
  new HttpError(413, 'asset-too-large', `${subject} may hold ${formatSize(limit)}. Give larger data as an input.`);

/** Stores bytes under their hash, which is checked. If they are there already, the earlier copy stays. */
export async function storeAsset(
  store: Store,
  hash: string,
  bytes: AsyncIterable<Buffer>,
  size?: number,
): Promise<void> {
  const { records, blobs } = store;
  const checkSize = (total: number): void => {
    if (total > MAX_ASSET_BYTES) throw tooLarge("A blueprint's code, or one side file,", MAX_ASSET_BYTES);
  };
  checkSize(size ?? 0);
  // A fresh record keeps the sweeper from the folder while it fills.
  const claim = { usedAt: Date.now() };
  while (!(await update(records, assets, hash, (asset) => ({ ...asset, ...claim })))) {
    if (await records.swap(assets, hash, undefined, claim)) break;
  }

  const writer = new ExtentWriter(blobs, `${assetFolder(hash)}/${freshName()}`, size);
  const digest = createHash('sha256');
  try {
    for await (const chunk of bytes) {
      checkSize(writer.received + chunk.length);
      digest.update(chunk);
      await writer.write(chunk);
    }
    const actual = digest.digest('hex');
    if (actual !== hash) {
      throw new HttpError(400, 'wrong-hash', `The SHA-256 of the body is ${actual}. Send it to /api/assets/${actual}.`);
    }
    await writer.end();
  } catch (error) {
    await writer.abort();
    await blobs.remove(writer.name);
    throw error;
  }
  const kept = await update(records, assets, hash, (asset) =>
    asset.extent ? undefined : { ...asset, extent: writer.stored },
  );
  if (!kept) await blobs.remove(writer.name);
}
