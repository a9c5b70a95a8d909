// Every app imports this. In prepare.ts, it would bring the decoders and archive readers into each one's bundle.
import type { Extent } from '../../store/extent.ts';
import type { Cursor } from './prepare.ts';

/** The stored bytes that a cursor refers to, which must be kept for as long as it is. */
export function extentsOf({ olderEnds = {}, partialFiles = [] }: Cursor): Extent[] {
  const held = partialFiles.flatMap(({ raw, text }) => (text ? [...raw, text.extent] : raw));
  return [...Object.values(olderEnds), ...held];
}
