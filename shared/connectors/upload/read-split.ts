import { StoredContent } from '../../formats/content.ts';
import { type FileKind, HEAD_BYTES } from '../../formats/sniff.ts';
import { JobFailed } from '../../model/failure.ts';
import { addUnpacked, type Expansion, type SplitPoint } from '../../model/input-cursor.ts';
import { addFiles } from '../../model/planner-state.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import type { Pass } from '../pass.ts';
import type { TextFile } from './chunker.ts';
import { FileOpener } from './file-opener.ts';
import { firstPointOf } from './file-splitter.ts';
import { PackedReader } from './packed-file.ts';
import { type PlainRange, readPlain } from './plain-file.ts';
import { readRowFile, rowConverterOf } from './row-file.ts';
import type { FileSplit } from './split-list.ts';
import { contentAt, type UploadTask } from './task.ts';

/** A file of up to this size is fetched whole before its end is looked at, so that no blob is fetched twice. */
const SMALL_FILE_BYTES = 1 << 21;

/** Maps the records of a split, which starts at position `from`, that are in the task's range. */
export async function readSplit(
  task: UploadTask,
  window: BlobWindow,
  split: FileSplit,
  from: number,
  pass: Pass,
): Promise<void> {
  const { file, extents, start, length, opened, arriving, continued } = split;
  const range = { from, to: from + split.size, origin: from - (opened?.offset ?? 0), isLast: arriving === undefined };
  // Lines are counted only to give a mark for the end of the range.
  if (!pass.map && range.isLast && range.to <= pass.to) return;
  // Positions count stored bytes, and the files of a batch lie end to end.
  window.wantedUpTo = start + (split.member?.offset ?? 0) + pass.to - range.origin;
  // The last record of a file that was still arriving may end in bytes that have come since.
  const content =
    arriving === undefined
      ? new StoredContent(window, extents, start, length)
      : contentAt(window, task.batch(split.batch), arriving);
  if (!opened) return openAndRead(task, split, content, range, pass);

  const { first, skipBytes, firstLine } = opened;
  const text: TextFile = { file, content, skipBytes, firstLine, continued };
  if (await readPlain(task, pass, text, first, range)) return;
  const message = `The upload of ${file} has stopped within a record.`;
  throw new JobFailed({ kind: 'input', message, retryWhen: 'uploaded' });
}

async function openAndRead(
  task: UploadTask,
  split: FileSplit,
  content: StoredContent,
  range: PlainRange,
  pass: Pass,
): Promise<void> {
  const { file, found, continued, member, batch, earlierColumns = [] } = split;
  const earlier = addUnpacked(pass.known.unpacked, pass.found.unpacked).find((each) => each.batch === batch);
  const before: Expansion = {
    expandedBytes: earlier?.expandedBytes ?? 0,
    archiveEntries: earlier?.archiveEntries ?? 0,
  };
  const expansion = { ...before };
  let packed: PackedReader | undefined;
  const opener: FileOpener = new FileOpener(task, expansion, async (text) => {
    if (text.content === content) {
      await readPlain(task, pass, text, (await firstPointOf(task, text, earlierColumns)) as SplitPoint, range);
      return undefined;
    }
    packed ??= new PackedReader(task, pass, range, expectedBytes, earlierColumns);
    if (!(pass.map && (await packed.read(text)))) opener.stop();
    return undefined;
  });
  const kind = member ? undefined : await opener.guess(split, content.read(0, Math.min(content.size, HEAD_BYTES)));
  const rows = kind && rowConverterOf(kind, task);
  if (rows && (await readRowFile(task, pass, split, content, rows, range))) return;
  const expectedBytes = member?.expandedBytes ?? (await expectedBytesOf(task, kind, content));
  await opener.readUntilStopped({ file, content, found, continued, member });
  if (pass.to < range.to) return;

  const { files, skippedCount, skipped } = opener;
  const placed = skipped.map((each) => ({ ...each, position: range.from }));
  addFiles(pass.found.files, { files, skippedCount, skipped: placed });
  const expandedBytes = expansion.expandedBytes - before.expandedBytes;
  const archiveEntries = expansion.archiveEntries - before.archiveEntries;
  if (expandedBytes + archiveEntries === 0) return;
  pass.found.unpacked = addUnpacked(pass.found.unpacked, [{ batch, file, expandedBytes, archiveEntries }]);
}

/** How much text a file seems to hold, without unpacking it. */
async function expectedBytesOf(
  { io }: UploadTask,
  kind: FileKind | undefined,
  content: StoredContent,
): Promise<number> {
  const { extents, start, size } = content;
  const expandedBytes = kind?.kind === 'archive' ? (await kind.archive.load()).expandedBytes : undefined;
  if (!expandedBytes) return Math.max(1, size);
  if (size > SMALL_FILE_BYTES) return expandedBytes(new StoredContent(new BlobWindow(io), extents, start, size));
  content.read(0, size);
  return expandedBytes(content);
}
