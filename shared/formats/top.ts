import type { SplitPoint } from '../model/input-cursor.ts';
import type { InputOptions } from '../model/input-options.ts';
import type { FileTop, TopLayout } from './format.ts';
import { formatOf, recognise } from './registry.ts';
import { wholeLines } from './text/boundaries.ts';
import { countLineEnds, lineStart } from './text/lines.ts';

export const TOP_BYTES = 1 << 20;

/** Whether files that are read in this way need their top read before they can be split. */
export const hasTop = (options: InputOptions): boolean => formatOf(options, {}).readTop !== undefined;

/** Finds where the first record starts. `given.bytes` are the first `TOP_BYTES` of the file, or all of a shorter one. */
export function readTop(given: FileTop, options: InputOptions): SplitPoint {
  const { bytes } = given;
  const isTruncated = bytes.length >= TOP_BYTES;
  const end = (isTruncated && lineStart(bytes, bytes.length - 1)) || bytes.length;
  const top = { ...given, bytes: bytes.subarray(0, end), isTruncated };
  return firstPoint(top, options, recognise(options, top).readTop?.(top, options) ?? { headerBytes: 0 });
}

/**
 * Reads the top of a file that arrives in pieces. Returns nothing while it is too early to read any of its records.
 * `isFinal` is true once no later text can change where the first record starts, or how it is read.
 */
export function readPartialTop(
  top: FileTop,
  options: InputOptions,
  hasEnded: boolean,
): { first: SplitPoint; isFinal: boolean } | undefined {
  if (!hasTop(options) || hasEnded || top.bytes.length >= TOP_BYTES) {
    return { first: readTop(top, options), isFinal: true };
  }
  const lines = wholeLines(top.bytes);
  if (lines.toString().trim() === '') return undefined;
  const partial = recognise(options, { ...top, bytes: lines }).readPartialTop?.(top, options);
  return partial && { first: firstPoint(top, options, partial.layout), isFinal: partial.isFinal };
}

function firstPoint(top: FileTop, options: InputOptions, { headerBytes, ...layout }: TopLayout): SplitPoint {
  const firstLine = formatOf(options, layout).hasNoRecords ? 0 : (top.continued?.line ?? 1);
  return { ...layout, position: headerBytes, line: firstLine + countLineEnds(top.bytes.subarray(0, headerBytes)) };
}
