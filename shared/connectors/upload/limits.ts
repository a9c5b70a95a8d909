import type { InputLimits } from '../../model/input.ts';
import { formatSize } from '../../platform/units.ts';

/** Words a refusal: what passed which limit, and the ways round it. */
export function pastLimit(subject: string, limit: keyof InputLimits, limits: InputLimits, remedy: string): string {
  const [passes, setting] = {
    recordBytes: [`is longer than the record limit of ${formatSize(limits.recordBytes)}`, 'SMELT_MAX_RECORD'],
    expandedBytes: [`expands past the limit of ${formatSize(limits.expandedBytes)} an upload`, 'SMELT_MAX_EXPANDED'],
    archiveEntries: [`passes the limit of ${limits.archiveEntries} archive entries an upload`, 'SMELT_MAX_ENTRIES'],
  }[limit];
  return `${subject} ${passes}. ${remedy}, or raise the setting ${setting}.`;
}
