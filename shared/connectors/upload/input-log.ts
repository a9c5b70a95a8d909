import type { DocumentsHeld, InputBatch, InputFile } from '../../model/input.ts';
import type { FollowPosition } from '../../model/place.ts';
import type { InputState } from '../../model/planner-state.ts';
import { type Extent, readExtent } from '../../store/extent.ts';
import { type Blobs, type Collection, type Store, type Stored, StoreError } from '../../store/store.ts';

/** The first files are listed in the record itself. The rest follow in blobs, each a JSON array. */
export interface FileTable {
  count: number;
  first: InputFile[];
  rest: Extent[];
}

export const NO_FILES: FileTable = { count: 0, first: [], rest: [] };

/** Stored bytes and their file table. */
export interface BatchContent {
  extents: Extent[];
  size: number;
  files: FileTable;
  /** The objects that the job reads from buckets. They come before the stored bytes, whose offsets leave them out. */
  objects?: BatchContent;
  documents?: DocumentsHeld;
}

/** How far the leader has read a collection that a stream follows, and why it cannot read on, if so. */
export interface Followed {
  position: FollowPosition;
  trouble?: string;
}

/** One entry of a job's input log. Entry n holds batch n; a stream's close is an entry with no content. */
export interface Entry {
  content?: BatchContent;
  /** The batches and bytes that earlier entries hold. */
  before: { batches: number; bytes: number };
  /** True if no entry will follow this one. */
  last: boolean;
  /** Set until the one batch of a job that is not a stream is accepted. Only such an entry's content changes. */
  arriving?: Arrival;
  /** When a stream accepted the batch. */
  acceptedAt?: number;
  /** The hash of the batch's `Idempotency-Key`, and a checksum of its bytes. */
  receipt?: Receipt;
  /** By the index of each followed collection. Each entry repeats what the one before says of the others. */
  followed?: Record<number, Followed>;
  /** The jobs that read these bytes, unless this is a stream. An empty list stays empty, and the bytes may be removed. */
  holders?: string[];
  /** Set in a job that reuses another's upload. It names the job whose first entry lists the holders. */
  owner?: string;
}

export interface Arrival {
  /** This is exact for a resumable upload, and a little too high for a multipart body. */
  expectedBytes?: number;
  resumable: boolean;
  /** The upload counts as abandoned after this time. Each write moves it on. */
  expiresAt: number;
  /** Release 0.1.0 left this out. */
  writtenAt?: number;
  abandoned?: boolean;
}

export interface Receipt {
  key: string;
  checksum: number;
}

export const entries: Collection<Entry> = { name: 'entries' };

/** The batch that each idempotency key made, under `JOB/KEY`. Only the last entry's key can be missing here. */
export const receipts: Collection<{ batch: number; checksum: number }> = { name: 'receipts' };

/**
 * How many of a stream's batches have had their bytes removed. The entries from the second up to `trimmed` may have been
 * removed too. That number is written before they are.
 */
export const dropped: Collection<{ batches: number; trimmed?: number }> = { name: 'dropped' };

export const INPUTS_FOLDER = 'inputs';

/** It holds all the blobs of a job's input, so removing it removes the input. */
export const inputFolder = (job: string): string => `${INPUTS_FOLDER}/${job}`;

export const entryId = (job: string, number: number): string => `${job}/${String(number).padStart(12, '0')}`;

export async function readLastEntry({ records }: Store, job: string): Promise<Stored<Entry> | undefined> {
  const [last] = await records.list(entries, { prefix: `${job}/`, reverse: true, limit: 1 });
  return last;
}

/** The state of a log that ends with this entry. */
export function inputStateAt(entry: Entry | undefined): InputState {
  if (!entry) return { batches: 0, bytes: 0, closed: false };
  const { before, content, arriving, last } = entry;
  if (!content) return { ...before, closed: last };
  const objectBytes = content.objects?.size ?? 0;
  const bytes = objectBytes + content.size;
  if (!arriving) return { batches: before.batches + 1, bytes: before.bytes + bytes, closed: last };
  const expectedBytes = arriving.expectedBytes === undefined ? undefined : objectBytes + arriving.expectedBytes;
  return { ...before, arriving: { bytes, expectedBytes }, closed: false };
}

/**
 * Creates the entry of a stream that comes after `last`, and returns its number. It returns nothing if another writer came
 * first. An addition with no content closes the log.
 */
export async function appendEntry(
  { records }: Store,
  job: string,
  last: Entry | undefined,
  addition: Pick<Entry, 'content' | 'receipt' | 'followed'>,
): Promise<number | undefined> {
  const { batches, bytes } = inputStateAt(last);
  // A key is indexed before its entry stops being the last, so no crash can leave one that a repeat would miss.
  if (last?.receipt)
    await records.put(receipts, `${job}/${last.receipt.key}`, { batch: batches, checksum: last.receipt.checksum });
  const followed = (last?.followed || addition.followed) && { ...last?.followed, ...addition.followed };
  const entry = { ...addition, followed, before: { batches, bytes }, last: !addition.content, acceptedAt: Date.now() };
  if (!(await records.swap(entries, entryId(job, batches + 1), undefined, entry))) return undefined;
  // A writer that was held up for long may have taken a number whose entry had been trimmed, and which nobody will read.
  if (batches >= ((await records.get(dropped, job))?.value.trimmed ?? 0)) return batches + 1;
  throw new StoreError('unavailable', `This request to job ${job} was held up for too long. Send it again.`);
}

/** Takes one store operation, however long the log is. */
export async function readInputState(store: Store, job: string): Promise<InputState> {
  return inputStateAt((await readLastEntry(store, job))?.value);
}

/** Batches count from 1. The first can be read while it arrives. */
export async function readBatch(store: Store, job: string, number: number): Promise<InputBatch> {
  const entry = (await store.records.get(entries, entryId(job, number)))?.value;
  if (!entry?.content) throw new StoreError('missing', `Batch ${number} of job ${job} is missing. Send it again.`);
  const batch: InputBatch = {
    extents: [],
    size: 0,
    files: [],
    accepted: !entry.arriving,
    acceptedAt: entry.acceptedAt,
    documents: entry.content.documents,
  };
  for (const { extents, size, files } of partsOf(entry.content)) {
    for (const file of await readFiles(store.blobs, files))
      batch.files.push({ ...file, offset: batch.size + file.offset });
    batch.extents.push(...extents);
    batch.size += size;
  }
  return batch;
}

/** The objects of a batch and its stored files, in the order in which they are read. */
export const partsOf = (content: BatchContent): BatchContent[] =>
  content.objects ? [content.objects, content] : [content];

export async function readFiles(blobs: Blobs, { first, rest }: FileTable): Promise<InputFile[]> {
  const pieces = [first];
  for (const extent of rest) pieces.push(JSON.parse((await readExtent(blobs, extent)).toString()));
  return pieces.flat();
}
