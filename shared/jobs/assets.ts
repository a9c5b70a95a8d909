import type { Descriptor } from '../model/descriptor.ts';
import type { Job } from '../model/job.ts';
import type { Extent } from '../store/extent.ts';
import type { Collection, Store } from '../store/store.ts';

/** Code, a side file or a shipped blueprint, under the SHA-256 of its bytes. Its record comes before its bytes. */
export interface Asset {
  extent?: Extent;
  usedAt: number;
}

export const assets: Collection<Asset> = { name: 'assets' };

/** What `blueprint=HASH` points to: an asset of this JSON, which names its other assets by hash. */
export interface ShippedBlueprint {
  descriptor: Descriptor;
  /** Left out when `descriptor.name` is a built-in. */
  code?: string;
  sideFiles: Record<string, string>;
}

/** A blueprint that others can run by name. Its assets are kept for as long as it is. */
export interface Published extends ShippedBlueprint {
  publishedAt: number;
  /** Counts from 1, which is also the version of a record that has none. */
  version?: number;
  /** Versions before this one were withdrawn with the name. */
  firstVersion?: number;
}

/** The latest version of each name. */
export const published: Collection<Published> = { name: 'published' };

/** The earlier versions, under `NAME/VERSION`. */
export const superseded: Collection<Published> = { name: 'superseded' };

/** The last version of each name that was withdrawn, so that no number ever stands for two blueprints. */
export const withdrawn: Collection<{ version: number }> = { name: 'withdrawn' };

/** Every version that can be run. The latest are read first, since a version moves from those to the earlier ones. */
export async function everyPublished({ records }: Store): Promise<Published[]> {
  return [...(await records.list(published)), ...(await records.list(superseded))].map(({ value }) => value);
}

export const ASSETS_FOLDER = 'assets';

/** An asset's bytes are under a fresh name in here, since it may be swept and sent again. */
export const assetFolder = (hash: string): string => `${ASSETS_FOLDER}/${hash}`;

const hashOf = (extent: Extent): string => extent.name.split('/')[1];

/** The job's blueprint as it was shipped. */
export function shippedFor({ descriptor, bundle, sideFiles }: Job): ShippedBlueprint {
  const hashes = Object.entries(sideFiles).map(([name, extent]) => [name, hashOf(extent)]);
  return { descriptor, code: bundle && hashOf(bundle), sideFiles: Object.fromEntries(hashes) };
}

/** `usedAt` is updated only when it is older than this, which saves most jobs a write. */
export const USE_LAG_MS = 10 * 60_000;

/** Finds an asset and marks it as used, so that it is not swept for a while. */
export async function useAsset({ records }: Store, hash: string, now: number): Promise<Extent | undefined> {
  for (;;) {
    const stored = await records.get(assets, hash);
    if (!stored?.value.extent) return undefined;
    const { extent, usedAt } = stored.value;
    if (now - usedAt < USE_LAG_MS) return extent;
    if (await records.swap(assets, hash, stored.version, { extent, usedAt: now })) return extent;
  }
}
