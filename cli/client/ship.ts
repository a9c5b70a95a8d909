import { readFile } from 'node:fs/promises';
import type { ShippedBlueprint } from '../../shared/jobs/assets.ts';
import { hashOf } from '../blueprints/built-file.ts';
import type { Resolved } from '../blueprints/resolve.ts';
import { unreadable } from '../errors.ts';
import { type Api, ApiError } from './api.ts';

/** Stores bytes under their hash, unless they are there already. Returns the hash. */
async function putAsset(api: Api, body: Uint8Array | string): Promise<string> {
  const hash = hashOf(body);
  await api.json('HEAD', `/assets/${hash}`).catch((error) => {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
    return api.json('PUT', `/assets/${hash}`, { body });
  });
  return hash;
}

export async function ship(api: Api, { descriptor, code, sideFiles }: Resolved): Promise<ShippedBlueprint> {
  const hashes: [string, string][] = [];
  for (const [name, path] of sideFiles) {
    const bytes = await readFile(path).catch((error) => Promise.reject(unreadable(path, error)));
    hashes.push([name, await putAsset(api, bytes)]);
  }
  return { descriptor, code: code && (await putAsset(api, code)), sideFiles: Object.fromEntries(hashes) };
}

/** What to pass as a job's `blueprint`: a name that the cluster knows, or the hash of what was shipped. */
export async function referTo(api: Api, blueprint: Resolved): Promise<string> {
  if (blueprint.code === undefined && blueprint.sideFiles.size === 0) return blueprint.descriptor.name;
  return putAsset(api, JSON.stringify(await ship(api, blueprint)));
}
