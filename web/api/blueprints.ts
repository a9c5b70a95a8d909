import { createHash } from 'node:crypto';
import * as z from 'zod/mini';
import { builtinDescriptor, builtinDescriptors } from '../../shared/blueprints/builtins/index.ts';
import { withFileParams } from '../../shared/blueprints/format-params.ts';
import { NAME } from '../../shared/blueprints/verify.ts';
import type { BlueprintListing } from '../../shared/jobs/answers.ts';
import { assetFolder, assets, published, type ShippedBlueprint, useAsset } from '../../shared/jobs/assets.ts';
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

export async function listBlueprints({ records }: Store): Promise<BlueprintListing[]> {
  const listings = builtinDescriptors().map(
    (descriptor): BlueprintListing => ({ name: descriptor.name, origin: 'built-in', descriptor }),
  );
  for (const { id, value } of await records.list(published)) {
    listings.push({
      name: id,
      origin: 'published',
      descriptor: withFileParams(value.descriptor),
      publishedAt: value.publishedAt,
    });
  }
  return listings;
}

/** `name` is a built-in's, a published one, or the hash of a shipped blueprint. */
export async function findBlueprint(store: Store, name: string | undefined): Promise<ShippedBlueprint> {
  if (name && HASH.test(name)) {
    const extent = await findAsset(store, name, 'The blueprint');
    if (extent.size > MAX_SHIPPED_BYTES) throw tooLarge("A shipped blueprint's JSON", MAX_SHIPPED_BYTES);
    return checkShipped(parseJson(await readExtent(store.blobs, extent), shippedSchema, 'The blueprint'));
  }
  if (name && NAME.test(name)) {
    const descriptor = builtinDescriptor(name);
    const found = descriptor ? { descriptor, sideFiles: {} } : (await store.records.get(published, name))?.value;
    if (found) return found;
  }
  const names = (await listBlueprints(store)).map((listing) => listing.name);
  const cause = name
    ? `There is no blueprint ${quote(name)}.`
    : 'The query names no blueprint, as in ?blueprint=words.';
  throw new HttpError(400, 'unknown-blueprint', `${cause} ${suggest(name ?? '', names)}`);
}

/** Whether a blueprint's code is a built-in's, or is published now under any name. */
export async function isOffered({ records }: Store, { code }: ShippedBlueprint): Promise<boolean> {
  return !code || (await records.list(published)).some(({ value }) => value.code === code);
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
  const publishedAt = Date.now();
  await store.records.put(published, name, { ...shipped, publishedAt });
  return { name, origin: 'published', descriptor: shipped.descriptor, publishedAt };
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
