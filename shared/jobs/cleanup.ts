import { dropped, entries, entryId, INPUTS_FOLDER, inputFolder, receipts } from '../connectors/upload/input-log.ts';
import { children, jobs, requests, unfinished } from '../model/job.ts';
import { jobFolder, ledgers, reports } from '../model/ledger.ts';
import { logs } from '../model/log.ts';
import { events } from '../model/messages.ts';
import { inGroups } from '../platform/background.ts';
import { type Collection, isStoreFull, type Store } from '../store/store.ts';
import { update } from '../store/update.ts';
import {
  ASSETS_FOLDER,
  assetFolder,
  assets,
  everyPublished,
  type ShippedBlueprint,
  shippedFor,
  USE_LAG_MS,
  useAsset,
} from './assets.ts';
import { updateCatalog } from './catalog.ts';
import { fileNames } from './file-names.ts';
import { timeOfId } from './id.ts';
import { pins } from './pins.ts';
import { isBeingRead, readers, releaseResults } from './readers.ts';
import { stopJob } from './stop.ts';

/** Web makes a job's record well within this time of storing anything for it, or of marking it as unfinished. */
export const CREATION_MS = 60 * 60_000;
const PAGE = 200;
/** Reads that are made together share a request. */
const READS_AT_ONCE = 100;

const exists = async ({ records }: Store, job: string): Promise<boolean> =>
  (await records.get(jobs, job)) !== undefined;

/**
 * Removes a job, its children and all their data. Safe to repeat, and from any process. A job's record goes first, so an attempt
 * that is still running may leave more: the sweeper calls this again for a ledger or folder that has no job.
 * It also does so once the last job that reads this one's result has ended, since the result and the ledger stay until then.
 * It works on a store that is too full to take any write.
 */
export async function removeJob(store: Store, job: string): Promise<void> {
  const { records, blobs } = store;
  const { request, child, from } = (await records.get(jobs, job))?.value ?? {};
  await records.remove(jobs, job);
  await releaseResults(store, { id: job, from });
  if (request) await releaseClaim(store, requests, request, job);
  for (const parent of child?.parents ?? []) await releaseClaim(store, children, `${parent}/${child?.key}`, job);
  for (const { id, value } of await records.list(children, { prefix: `${job}/` }))
    await removeChild(store, id, value.job);
  const first = (await records.get(entries, entryId(job, 1)))?.value;
  if (first?.owner) await releaseInput(store, first.owner, job);
  await (first?.holders ? releaseInput(store, job, job) : removeInput(store, job));
  for (const collection of [logs, reports, pins]) await removeAll(store, collection, job);
  const isRead = await isBeingRead(store, job, Date.now() - CREATION_MS);
  if (!isRead) await blobs.remove(jobFolder(job));
  await updateCatalog(store, [job]).catch((error) => isStoreFull(error) || Promise.reject(error));
  if (isRead) return;
  await removeAll(store, readers, job);
  await records.remove(ledgers, job);
}

/** Removes a child job, which may be running or yet to be made, and its record `claim` in `children`. */
export async function removeChild(store: Store, claim: string, job: string): Promise<void> {
  await removeJob(store, job);
  await releaseClaim(store, children, claim, job);
  // The leader also looks on a timer.
  await store.queues.publish(events, { type: 'job', job }).catch(() => {});
}

/** Removes the record that reserves a key for a job, unless another job has taken the key. */
export async function releaseClaim(
  { records }: Store,
  claims: Collection<{ job: string }>,
  key: string,
  job: string,
): Promise<void> {
  for (;;) {
    const claim = await records.get(claims, key);
    if (claim?.value.job !== job || (await records.remove(claims, key, claim.version))) return;
  }
}

/** For a slow timer: fails abandoned uploads, and drops the inputs and assets that no job has needed for `keepMs`. */
export async function sweepInputs(store: Store, now: number, keepMs: number): Promise<void> {
  const running = (await store.records.list(unfinished)).map(({ id }) => id);
  await inGroups(running, READS_AT_ONCE, (job) => failIfAbandoned(store, job, now));
  const owners = await store.blobs.list(INPUTS_FOLDER);
  await inGroups(owners, READS_AT_ONCE, (owner) => sweepInput(store, owner, now, keepMs));
  await sweepAssets(store, running, now, keepMs);
}

async function failIfAbandoned(store: Store, job: string, now: number): Promise<void> {
  const id = entryId(job, 1);
  const entry = await update(store.records, entries, id, ({ arriving, ...rest }) =>
    arriving && arriving.expiresAt < now ? { ...rest, arriving: { ...arriving, abandoned: true } } : undefined,
  );
  if (!entry) return;
  const message = `The upload stopped after ${entry.content?.size} bytes and was never finished. Send the input again.`;
  await stopJob(store, job, { kind: 'input', message });
}

async function sweepInput(store: Store, owner: string, now: number, keepMs: number): Promise<void> {
  const { records } = store;
  const first = (await records.get(entries, entryId(owner, 1)))?.value;
  // A job that has failed may still be taking its input, so as to run again on it.
  if (first?.arriving && first.arriving.expiresAt >= now) return;
  // Neither a stream's batches nor half an upload can be run again, so they are not kept.
  const waitMs = first?.holders && !first.arriving ? keepMs : 0;
  if (now - timeOfId(owner) < waitMs) return;
  const isOver = async (job: string, hasRecord: boolean): Promise<boolean> => {
    if (!hasRecord) {
      return now - ((await records.get(unfinished, job))?.value.markedAt ?? timeOfId(job)) > CREATION_MS;
    }
    const endedAt = (await records.get(ledgers, job))?.value.endedAt;
    return endedAt !== undefined && now - endedAt >= waitMs;
  };
  if (!first?.holders) {
    const hasRecord = await exists(store, owner);
    if (await isOver(owner, hasRecord)) await dropInput(store, owner, hasRecord);
  } else if (first.holders.length === 0) {
    await releaseInput(store, owner, owner);
  } else {
    for (const job of first.holders)
      if (await isOver(job, await exists(store, job))) await releaseInput(store, owner, job);
  }
}

/** Removes a job from the holders of `owner`'s input. When no holder is left, the input's bytes are removed. */
export async function releaseInput(store: Store, owner: string, job: string): Promise<void> {
  const entry = await update(store.records, entries, entryId(owner, 1), (value) => ({
    ...value,
    holders: value.holders?.filter((holder) => holder !== job),
  })).catch((error) => {
    if (!isStoreFull(error)) throw error;
    return removeInputOfDeleted(store, owner);
  });
  if (entry?.holders?.length === 0) await dropInput(store, owner, await exists(store, owner));
}

/** Removes an input's bytes. The input log is kept for as long as its job, to show what the input was. */
async function dropInput(store: Store, owner: string, hasRecord: boolean): Promise<void> {
  if (hasRecord) await store.blobs.remove(inputFolder(owner));
  else await removeInput(store, owner);
}

/**
 * Used when the store is too full to update the holders. Removes the input once its owner and all its holders are
 * deleted.
 */
async function removeInputOfDeleted(store: Store, owner: string): Promise<undefined> {
  const { records } = store;
  const stored = await records.get(entries, entryId(owner, 1));
  for (const job of [owner, ...(stored?.value.holders ?? [])]) if (await exists(store, job)) return;
  if (stored && (await records.remove(entries, stored.id, stored.version))) await removeInput(store, owner);
}

async function removeInput(store: Store, job: string): Promise<void> {
  await Promise.all([removeAll(store, receipts, job), removeAll(store, fileNames, job)]);
  await removeAll(store, entries, job);
  await store.records.remove(dropped, job);
  await store.blobs.remove(inputFolder(job));
}

async function removeAll({ records }: Store, collection: Collection<unknown>, job: string): Promise<void> {
  for (;;) {
    const page = await records.list(collection, { prefix: `${job}/`, limit: PAGE });
    await Promise.all(page.map(({ id }) => records.remove(collection, id)));
    if (page.length < PAGE) return;
  }
}

async function sweepAssets(store: Store, running: string[], now: number, keepMs: number): Promise<void> {
  const { records, blobs } = store;
  const needed: ShippedBlueprint[] = await everyPublished(store);
  await inGroups(running, READS_AT_ONCE, async (id) => {
    const job = await records.get(jobs, id);
    if (job) needed.push(shippedFor(job.value));
  });
  const hashes = new Set(
    needed.flatMap(({ code, sideFiles }) => [...(code ? [code] : []), ...Object.values(sideFiles)]),
  );
  for (const hash of hashes) await useAsset(store, hash, now);

  for (const hash of await blobs.list(ASSETS_FOLDER)) {
    // Listed before the record is read, so that no folder of a later upload is among them.
    const names = await blobs.list(assetFolder(hash));
    const stored = await records.get(assets, hash);
    if (stored && now - stored.value.usedAt < keepMs + USE_LAG_MS + CREATION_MS) continue;
    if (stored && !(await records.remove(assets, hash, stored.version))) continue;
    for (const name of names) await blobs.remove(`${assetFolder(hash)}/${name}`);
  }
}
