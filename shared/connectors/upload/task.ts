import { StoredContent } from '../../formats/content.ts';
import type { InputBatch, InputLimits } from '../../model/input.ts';
import type { InputOptions } from '../../model/input-options.ts';
import { formatSize } from '../../platform/units.ts';
import { type BlobWindow, BlockingExtentWriter } from '../../store/blob-window.ts';
import type { Extent } from '../../store/extent.ts';
import type { ConnectorContext, ListRequest } from '../connector.ts';

/** What one task is asked to do with an upload. All the parts of this connector share it. */
export type UploadTask = ListRequest &
  ConnectorContext['job'] &
  Pick<ConnectorContext, 'io' | 'batch'> & { input: string; format: InputOptions };

/** The bytes of a batch's file that have arrived so far. */
export function contentAt(window: BlobWindow, batch: InputBatch, index: number): StoredContent {
  const { extents, files, size, accepted } = batch;
  const { offset } = files[index];
  const end = files[index + 1]?.offset ?? (accepted ? size : Number.POSITIVE_INFINITY);
  return new StoredContent(window, extents, offset, Math.max(0, Math.min(end, size) - offset), end <= size);
}

/** Writes bytes to a new extent in the task's folder. */
export async function storeBytes(task: UploadTask, name: string, pieces: AsyncIterable<Buffer>): Promise<Extent> {
  const writer = new BlockingExtentWriter(task.io, `${task.folder}/${name}`);
  for await (const piece of pieces) {
    writer.append(piece);
    task.shouldStop();
  }
  writer.close();
  return writer.extent;
}

/** The message for input that passes a limit. It says which limit, and how to get round it. */
export function pastLimit(
  subject: string,
  limit: keyof InputLimits,
  limits: InputLimits,
  remedy = 'Send it in smaller parts',
): string {
  const [passes, setting] = {
    recordBytes: [`is longer than the record limit of ${formatSize(limits.recordBytes)}`, 'SMELT_MAX_RECORD'],
    expandedBytes: [`expands past the limit of ${formatSize(limits.expandedBytes)} an upload`, 'SMELT_MAX_EXPANDED'],
    archiveEntries: [`passes the limit of ${limits.archiveEntries} archive entries an upload`, 'SMELT_MAX_ENTRIES'],
  }[limit];
  return `${subject} ${passes}. ${remedy}, or raise the setting ${setting}.`;
}
