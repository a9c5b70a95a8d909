// The input of a job that is not a stream: one entry, rewritten by compare-and-swap while its batch arrives.

import {
  type Arrival,
  type BatchContent,
  type Entry,
  entries,
  entryId,
  inputFolder,
  inputStateAt,
} from '../../shared/connectors/upload/input-log.ts';
import { keepFileNames } from '../../shared/jobs/file-names.ts';
import { freshInputName } from '../../shared/jobs/id.ts';
import { stopJob } from '../../shared/jobs/stop.ts';
import type { App } from '../../shared/model/app.ts';
import { type Failure, storeFailure } from '../../shared/model/failure.ts';
import type { InputFile } from '../../shared/model/input.ts';
import type { Job } from '../../shared/model/job.ts';
import type { Extent } from '../../shared/store/extent.ts';
import { isStoreFull, type Stored, StoreError, type Version } from '../../shared/store/store.ts';
import { HttpError } from '../api/http-error.ts';
import { findJob, readLedger, saveJob, stoppedProblem, tellLeader } from '../api/job-records.ts';
import { Announcer } from './announcer.ts';
import { BatchWriter, checkUploadSize } from './batch-writer.ts';
import { type Body, BrokenBody } from './body.ts';
import { ExtentWriter } from './extent-writer.ts';
import { saveFileTable } from './file-table.ts';
import { listObjects } from './objects.ts';

/** A request shows that it is alive this often, so that the sweeper can tell when its web instance has died. */
const ALIVE_MS = 20_000;
const PRESUMED_DEAD_MS = 120_000;

const uploadEntry = (job: string, content: BatchContent, arriving: Arrival | undefined): Entry => ({
  content,
  before: { batches: 0, bytes: 0 },
  last: true,
  arriving: arriving && { ...arriving, writtenAt: Date.now() },
  holders: [job],
});

/** Refuses more bytes for a job that has stopped, unless it could run again on them with other options. */
export async function checkWanted({ store }: App, id: string): Promise<void> {
  const [job, ledger] = await Promise.all([findJob(store, id), readLedger(store, id)]);
  const problem = stoppedProblem(job, ledger, 422);
  if (problem && !ledger?.failure?.adjustable) throw problem;
}

/** Replaces the entry, unless another request or the sweeper has changed it. */
async function advance(app: App, job: string, version: Version, entry: Entry): Promise<Version> {
  const next = await app.store.records.swap(entries, entryId(job, 1), version, entry);
  if (next) await tellLeader(app, job);
  if (!next || entry.arriving) await checkWanted(app, job);
  if (!next) throw overtaken(job);
  return next;
}

export const overtaken = (job: string): HttpError =>
  new HttpError(
    409,
    'wrong-offset',
    'The upload stands at another offset. Ask for it with HEAD, and send from there.',
    {
      job,
    },
  );

/** Fails the job, and frees at once the room that other jobs now lack. If the store refuses, the sweeper does both. */
async function failUpload({ store }: App, job: string, error: Error): Promise<void> {
  const failure: Failure =
    error instanceof StoreError ? storeFailure(error) : { kind: 'input', message: error.message };
  const stop = (): Promise<void> => stopJob(store, job, failure);
  const discard = (): Promise<void> => store.blobs.remove(inputFolder(job));
  await (failure.kind === 'full' ? discard().finally(stop) : stop()).catch(() => {});
}

/**
 * Makes a job from one request, and returns its entry. A body that comes quickly is stored first; for any other the job
 * exists meanwhile.
 */
export async function uploadWhole(app: App, job: Job, body: Body): Promise<Entry> {
  const batch = new BatchWriter(app, job.id, body, { isWhole: true });
  const objects = await listObjects(app, job);
  let version: Version | undefined;
  let started = false;
  const save = async (arriving?: Arrival): Promise<Entry> => {
    const content = { ...(await batch.content()), objects };
    const entry = uploadEntry(job.id, content, arriving);
    if (!arriving) await keepFileNames(app.store, job.id, content, true);
    if (version) {
      await batch.stored();
      version = await advance(app, job.id, version, entry);
    } else {
      started = true;
      const created = app.store.records.swap(entries, entryId(job.id, 1), undefined, entry);
      const known = {
        input: inputStateAt(entry),
        upload: arriving || objects ? undefined : batch.smallUpload(content),
      };
      await saveJob(app, job, Promise.all([created, batch.stored()]), known);
      version = await created;
    }
    return entry;
  };
  const announcer = new Announcer(
    batch.bytes,
    async () =>
      void (await save({ expectedBytes: body.mostBytes, resumable: false, expiresAt: Date.now() + PRESUMED_DEAD_MS })),
    ALIVE_MS,
  );
  try {
    await batch.receive(() => announcer.check()).finally(() => announcer.stop());
    announcer.rethrow();
    return await save();
  } catch (error) {
    await (started ? failUpload(app, job.id, error as Error) : batch.discard().catch(() => {}));
    if (started && error instanceof HttpError) error.about.job = job.id;
    throw error;
  }
}

/** The entry of a resumable upload, which is accepted in the very write that gives it its last byte. */
function resumableEntry({ settings }: App, job: string, content: BatchContent, length: number | undefined): Entry {
  const arriving = { expectedBytes: length, resumable: true, expiresAt: Date.now() + settings.uploadTimeout };
  return uploadEntry(job, content, content.size === length ? undefined : arriving);
}

/** Makes a job whose bytes are still to come. `length` is left out when it is deferred. */
export async function startResumable(app: App, job: Job, files: InputFile[], length?: number): Promise<void> {
  const leastBytes = files.at(-1)?.offset ?? 0;
  checkUploadSize(app, length ?? leastBytes);
  const objects = await listObjects(app, job);
  const table = await saveFileTable(app.store.blobs, inputFolder(job.id), files);
  const content = { extents: [], size: 0, files: table, objects };
  await keepFileNames(app.store, job.id, content, true);
  const entry = resumableEntry(app, job.id, content, length);
  await saveJob(app, job, app.store.records.put(entries, entryId(job.id, 1), entry), { input: inputStateAt(entry) });
}

export interface Resumption {
  job: string;
  /** The entry as it stands. */
  from: Stored<Entry & { content: BatchContent }>;
  length?: number;
}

export function checkAddition(app: App, { job, from, length }: Resumption, addedBytes: number): void {
  const size = from.value.content.size + addedBytes;
  checkUploadSize(app, length ?? size);
  if (length === undefined || size <= length) return;
  const message = `The upload was declared as ${length} bytes, and more were sent. If a file has grown, start again.`;
  throw new HttpError(413, 'upload-too-long', message, { job });
}

function entryWith(app: App, { job, from, length }: Resumption, added: Extent): Entry {
  const earlier = from.value.content;
  const extents = added.size > 0 ? [...earlier.extents, added] : earlier.extents;
  return resumableEntry(app, job, { ...earlier, extents, size: earlier.size + added.size }, length);
}

/** Adds bytes that need no writing. */
export const addExtent = (app: App, resumption: Resumption, extent: Extent): Promise<unknown> =>
  advance(app, resumption.job, resumption.from.version, entryWith(app, resumption, extent));

interface Addition extends Resumption {
  bytes: AsyncIterable<Buffer>;
  mostBytes?: number;
}

/** Adds one request's bytes, and returns the new offset. Of two requests that race, the first to announce wins. */
export function resume(app: App, addition: Addition): Promise<number> {
  return addBytes(app, addition).catch(async (error) => {
    if (isStoreFull(error)) await failUpload(app, addition.job, error);
    throw error;
  });
}

async function addBytes(app: App, addition: Addition): Promise<number> {
  const { job, from, bytes, mostBytes } = addition;
  checkAddition(app, addition, mostBytes ?? 0);

  const writer = new ExtentWriter(app.store.blobs, freshInputName(job), mostBytes);
  let { version } = from;
  let accepted = !from.value.arriving;
  const save = async (): Promise<void> => {
    if (accepted) return;
    const entry = entryWith(app, addition, writer.stored);
    version = await advance(app, job, version, entry);
    accepted = !entry.arriving;
  };
  const announcer = new Announcer(writer, save);
  let broken: BrokenBody | undefined;
  try {
    try {
      for await (const chunk of bytes) {
        checkAddition(app, addition, writer.received + chunk.length);
        announcer.check();
        await writer.write(chunk);
      }
    } catch (error) {
      // What came before the connection broke is good, and need not be sent again.
      if (!(error instanceof BrokenBody) || writer.received === 0) throw error;
      broken = error;
    }
    await writer.end();
  } finally {
    await Promise.all([writer.abort(), announcer.stop()]);
  }
  announcer.rethrow();
  await save();
  if (broken) throw broken;
  return from.value.content.size + writer.received;
}
