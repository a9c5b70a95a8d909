// Input that a sandbox reads where it lies.
import { freshInputName } from '../../shared/jobs/id.ts';
import { hasEnded } from '../../shared/jobs/view.ts';
import { jobs } from '../../shared/model/job.ts';
import { canReadInPlace, type FileExtent, type StampedFile, saveChecksums } from '../../shared/store/local-file.ts';
import type { Web } from '../api/context.ts';
import { readLedger } from '../api/job-records.ts';
import { addExtent, checkAddition, type Resumption } from './upload.ts';

/** Checksums matter only to a later or a long job, so a job that takes less than this need not share its cores with them. */
const CHECKSUM_DELAY_MS = 5000;

/** Adds the start of a file without copying it, if every worker is sure to see it too. Returns the new offset. */
export async function addInPlace(web: Web, resumption: Resumption, file: StampedFile, size: number): Promise<number> {
  const { job, from } = resumption;
  const offset = from.value.content.size;
  checkAddition(web, resumption, size);
  if (!web.instance.sandbox || web.store.kind !== 'embedded' || !canReadInPlace(file, size)) return offset;
  const extent = { name: freshInputName(job), size, file: { path: file.path, stamp: file.stamp } };
  await addExtent(web, resumption, extent);
  checksumLater(web, job, extent);
  return offset + size;
}

/** Files are checksummed one at a time, since a job may have thousands. */
let checksumming = Promise.resolve();

function checksumLater({ store, watcher, log }: Web, job: string, extent: FileExtent): void {
  const dueAt = performance.now() + CHECKSUM_DELAY_MS;
  const isOver = async (): Promise<boolean> => hasEnded((await readLedger(store, job))?.state ?? 'running');
  checksumming = checksumming
    .then(async () => {
      await watcher.until(job, isOver, { signal: new AbortController().signal, timeoutMs: dueAt - performance.now() });
      if (await store.records.get(jobs, job)) await saveChecksums(store.blobs, extent);
    })
    .catch((error: Error) => log.debug({ job }, `${extent.file.path} has no checksums. ${error.message}`));
}
