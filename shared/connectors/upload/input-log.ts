import type { InputBatch, InputFile } from '../../model/input.ts';
import type { InputState } from '../../model/planner-state.ts';
import { type Extent, readExtent } from '../../store/extent.ts';
import { type Blobs, type Collection, type Store, type Stored, StoreError } from '../../store/store.ts';

/** The first files are listed in the record itself. The rest follow in blobs, each a JSON array. */
export interface FileTable {
  count: number;
  first: InputFile[];
  rest: Extent[];
}

/** Stored bytes and their file table. */
export interface BatchContent {
  extents: Extent[];
  size: number;
  files: FileTable;
  /** The objects that the job reads from buckets. They come before the stored bytes, whose offsets leave them out. */
  objects?: BatchContent;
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

/** How many of a stream's batches have had their bytes removed. */
export const dropped: Collection<{ batches: number }> = { name: 'dropped' };

export const INPUTS_FOLDER = 'inputs';

/** Each request writes under its own fresh name in here. */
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
