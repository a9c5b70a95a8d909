// Reads the batches that the leader has appended to a stream from a collection that it follows.
import { toJson } from '../../columns/text.ts';
import { chunksOf, documentsIn } from '../../formats/bson/format.ts';
import { InputError } from '../../model/failure.ts';
import type { DocumentsHeld } from '../../model/input.ts';
import type { InputCursor, Prepared } from '../../model/input-cursor.ts';
import type { Chunk, InputOptions } from '../../model/input-options.ts';
import type { CollectionPlace } from '../../model/place.ts';
import { readWhole, writeWhole } from '../../store/blob-io.ts';
import type { Extent } from '../../store/extent.ts';
import type { ConnectorContext, ListRequest, Split } from '../connector.ts';

export interface DocumentSplit extends Split, DocumentsHeld {
  extent: Extent;
}

/** The last segment of the name of a list of these splits. */
export const DOCUMENT_LIST = '/documents';

/** Lists the batches from the cursor on, for as long as they are of documents. Each is one split. */
export function listDocuments(
  { job, io, batch }: ConnectorContext,
  input: string,
  { through, folder, shouldStop }: ListRequest,
  cursor: InputCursor,
): Prepared {
  const splits: DocumentSplit[] = [];
  let next = cursor.batch;
  do {
    const { documents, extents, size } = batch(next);
    if (!documents) break;
    if (job.places?.inputs[documents.place].input === input)
      splits.push({ ...documents, extent: extents[0], size: Math.max(1, size) });
  } while (++next <= through && !shouldStop());
  const size = splits.reduce((sum, split) => sum + split.size, 0);
  const save = (): Extent => writeWhole(io, folder + DOCUMENT_LIST, Buffer.from(JSON.stringify(splits)));
  return {
    cursor: { ...cursor, batch: next },
    starved: false,
    span: size > 0 ? { index: save(), size } : undefined,
    chunks: splits.length,
    files: 0,
    skipped: [],
    skippedCount: 0,
  };
}

export async function* readDocuments(
  { job, io, places, reject }: ConnectorContext,
  { place, extent, changedBytes, gap }: DocumentSplit,
  format: InputOptions,
): AsyncGenerator<Chunk> {
  const followed = job.places?.inputs[place] as CollectionPlace;
  const { name, collection } = followed;
  if (gap) {
    const remedy = 'Start a new stream to count what is there now, or drop this batch to go on with a gap';
    throw new InputError(`The stream has lost its position in ${name}. ${gap}. ${remedy}.`);
  }
  const bytes = readWhole(io, extent);
  const end = bytes.length - changedBytes;
  for (const { _id } of documentsIn(bytes.subarray(end))) {
    const reason =
      'a document was changed or removed, and a stream cannot take back what it has counted. To count it as it is now, ' +
      'start a new stream. To let the counts stand, go on with --skip-bad.';
    reject?.(reason, { file: collection, text: toJson({ _id }) });
  }
  if (end === 0) return;
  const { filter, fields } = format;
  let inserted: Uint8Array = bytes.subarray(0, end);
  if (filter || fields) inserted = await places.collection(place).select({ filter, fields }, inserted);
  yield* chunksOf(Buffer.from(inserted.buffer, inserted.byteOffset, inserted.length), collection, format);
}
