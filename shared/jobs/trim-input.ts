import { DAY_MS } from '../columns/time.ts';
import { dropped, type Entry, entries, entryId, receipts } from '../connectors/upload/input-log.ts';
import { hasRetention } from '../model/event-time.ts';
import type { Job } from '../model/job.ts';
import { inGroups } from '../platform/background.ts';
import type { Store } from '../store/store.ts';

const PAGE = 200;
const REMOVALS_AT_ONCE = 16;
/** A writer that falls further behind the end of the log than this, within one request, is asked to try again. */
export const KEPT_ENTRIES = 1000;
/** For how long a stream with a retention remembers an idempotency key. Any other stream remembers it for good. */
const KEY_LIFE_MS = DAY_MS;

/** Removes the bytes of a stream's batches up to `through`, which a committed ledger must show as folded in. */
export async function dropFoldedBatches({ records, blobs }: Store, job: string, through: number): Promise<void> {
  const stored = await records.get(dropped, job);
  for (let [done, version] = [stored?.value.batches ?? 0, stored?.version]; done < through; ) {
    const limit = Math.min(PAGE, through - done);
    const page = await records.list(entries, { prefix: `${job}/`, after: entryId(job, done), limit });
    if (page.length === 0) return;
    const extents = page.flatMap(({ value: { content } }) =>
      content ? [...content.extents, ...content.files.rest] : [],
    );
    await inGroups(extents, REMOVALS_AT_ONCE, ({ name }) => blobs.remove(name));
    done += page.length;
    version = await records.swap(dropped, job, version, { ...stored?.value, batches: done });
    if (!version) return;
  }
}

/** Removes the old entries of a stream's log whose bytes have gone. The first stays, since it tells what the input was. */
export async function trimEntries({ records }: Store, job: Job, now: number): Promise<void> {
  const forgets = hasRetention(job);
  const isOld = ({ before, receipt, acceptedAt = 0 }: Entry, batches: number): boolean =>
    before.batches < batches - KEPT_ENTRIES && !(forgets && receipt && now - acceptedAt < KEY_LIFE_MS);
  for (;;) {
    const stored = await records.get(dropped, job.id);
    const { batches = 0, trimmed = 0 } = stored?.value ?? {};
    if (batches - trimmed < KEPT_ENTRIES + PAGE) return;
    const page = await records.list(entries, { prefix: `${job.id}/`, after: entryId(job.id, 1), limit: PAGE });
    if (page.length === 0 || !page.every(({ value }) => isOld(value, batches))) return;
    const last = Math.max(trimmed, page[page.length - 1].value.before.batches + 1);
    if (!(await records.swap(dropped, job.id, stored?.version, { batches, trimmed: last }))) return;
    await inGroups(page, REMOVALS_AT_ONCE, async ({ id, value: { receipt } }) => {
      if (forgets && receipt) await records.remove(receipts, `${job.id}/${receipt.key}`);
      await records.remove(entries, id);
    });
  }
}
