import type { SplitPoint } from '../../model/input-cursor.ts';
import { UNKNOWN_LINE } from '../../model/marks.ts';
import type { Range } from '../../model/ranges.ts';
import type { Pass } from '../pass.ts';
import type { TextFile } from './chunker.ts';
import type { UploadTask } from './task.ts';
import { TextReader } from './text-reader.ts';

/** The positions of a split whose bytes are its text. */
export interface PlainRange extends Range {
  /** The position that the file's first byte would have. */
  origin: number;
  /** False if later splits hold more of the file. */
  isLast: boolean;
}

/**
 * Maps a task's part of a file of UTF-8 that lies in the store, which it can enter at any byte. `first` is a point at or
 * before the split. Returns false if it needs bytes that have yet to arrive.
 */
export async function readPlain(
  task: UploadTask,
  pass: Pass,
  text: TextFile,
  first: SplitPoint,
  { from, to, origin, isLast }: PlainRange,
): Promise<boolean> {
  const reader = new TextReader(task, pass, text, first);
  const offsetOf = (position: number): number =>
    isLast && position >= to ? Number.POSITIVE_INFINITY : Math.min(position, to) - origin;
  const positionOf = (offset: number): number => Math.min(origin + offset, to);

  const start = await enter(reader, pass, first, origin, Math.max(pass.from, from) - origin);
  const end =
    start &&
    (await (pass.map ? reader.map(start, { offsetOf, positionOf }) : reader.splitter.skip(start, offsetOf(pass.to))));
  if (!end) return false;
  const needsMark = !reader.format.hasNoRecords && (!isLast || pass.to < to);
  const position = Math.min(pass.to, to);
  pass.found.mark = needsMark
    ? { position, record: origin + end.position, line: end.line, totals: end.totals }
    : undefined;
  return true;
}

/** Finds the first record at or after an offset: from a known one if that is near, and otherwise by a guess. */
async function enter(
  { format, splitter }: TextReader,
  pass: Pass,
  first: SplitPoint,
  origin: number,
  offset: number,
): Promise<SplitPoint | undefined> {
  const [nearest] = [...pass.known.marks, pass.found.mark ?? []]
    .flat()
    .filter(({ position }) => position > origin + first.position && position <= origin + offset)
    .sort((a, b) => b.position - a.position);
  const known = nearest
    ? { ...first, position: nearest.record - origin, line: nearest.line, totals: nearest.totals }
    : first;
  if (known.position >= offset) return known;
  if (format.readsInOrder?.(first) || (!format.hasNoRecords && offset - known.position <= pass.lookBackBytes)) {
    const startedAt = performance.now();
    const point = await splitter.skip(known, offset);
    pass.found.skipMs += performance.now() - startedAt;
    return point;
  }
  const position = await splitter.guess(known, offset);
  if (position === undefined) return undefined;
  if (format.hasNoRecords) return { ...first, position };
  pass.guess(origin + position);
  return { ...first, position, line: UNKNOWN_LINE };
}
