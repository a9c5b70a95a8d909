// The catalog lets a filtered list of jobs skip those that cannot match. It has a short line for each ended job up to a
// certain id, in immutable pages. It only suggests jobs: what a list shows always comes from their own records.
import pLimit from 'p-limit';
import { jobs, unfinished } from '../model/job.ts';
import { inGroups } from '../platform/background.ts';
import { type Collection, type Store, type Stored, StoreError } from '../store/store.ts';
import {
  CATALOG_FOLDER,
  type Line,
  lineOf,
  linesIn,
  type Page,
  readPage,
  serialOf,
  writePages,
} from './catalog-page.ts';
import { hasEnded, readJobRecords, summaryOf } from './view.ts';

/** Every job up to the id `through`, unless it is a child, either has a line in `pages`, or is marked as unfinished. */
export interface Catalog {
  through: string;
  /** In the order of their ids. */
  pages: Page[];
  /** Rises with each write. */
  serial: number;
}

const catalogs: Collection<Catalog> = { name: 'catalogs' };
const ONLY = 'jobs';

/** Jobs are added once there are this many to add. A list reads the records of fewer as quickly as it would a page. */
export const LEAST_ADDED = 50;
const MOST_ADDED = 500;
const READS_AT_ONCE = 50;

/** Changes in one process take turns, since all but one of those that race would have to start again. */
const inTurn = pLimit(1);

export const readCatalog = ({ records }: Store): Promise<Stored<Catalog> | undefined> => records.get(catalogs, ONLY);

export const isLostPage = (error: unknown): boolean =>
  error instanceof StoreError && (error.reason === 'missing' || error.reason === 'damaged');

/**
 * Call this after jobs were shared or deleted. It writes the catalog's record even if no line changes, which makes any
 * writer that read the jobs earlier start again.
 */
export function updateCatalog(store: Store, ids: string[]): Promise<void> {
  return inTurn(async () => {
    for (let stored = await readCatalog(store); stored; stored = await readCatalog(store)) {
      if (await rewrite(store, stored, ids, stored.value.through)) return;
    }
  });
}

/** For jobs that have ended. A list finds a job by its mark until the catalog has it, so the mark goes last. */
export async function unmark(store: Store, ids: string[]): Promise<void> {
  const through = (await readCatalog(store))?.value.through ?? '';
  if (ids.some((id) => id <= through)) await updateCatalog(store, ids);
  for (const id of ids) await store.records.remove(unfinished, id);
}

/** Adds some of the jobs after `through`, and resolves to whether more may be left. It must not run beside `unmark`. */
export async function extendCatalog(store: Store): Promise<boolean> {
  const stored = await readCatalog(store);
  const ids = (await store.records.list(jobs, { after: stored?.value.through, limit: MOST_ADDED })).map(({ id }) => id);
  if (ids.length < LEAST_ADDED) return false;
  // The record comes before any job is read for it, so that `updateCatalog` has something to write.
  if (stored) await rewrite(store, stored, ids, ids[ids.length - 1]);
  else await store.records.swap(catalogs, ONLY, undefined, { through: '', pages: [], serial: 0 });
  return true;
}

/** Resolves to false if another writer came first. The jobs are read after the catalog, so the last writer knows best. */
async function rewrite(
  store: Store,
  { value, version }: Stored<Catalog>,
  ids: string[],
  through: string,
): Promise<boolean> {
  const lines = await readLines(
    store,
    ids.filter((id) => id <= through),
  );
  const serial = value.serial + 1;
  const catalog = await withLines(store, value.pages, lines, serial).then(
    (pages): Catalog => ({ through, pages, serial }),
    // If another writer removed the page, the swap below fails. Otherwise the catalog is made again from the start.
    (error) => (isLostPage(error) ? { through: '', pages: [], serial } : Promise.reject(error)),
  );
  if (!(await store.records.swap(catalogs, ONLY, version, catalog))) return false;
  if (lines.size > 0) await removeOldPages(store, catalog);
  return true;
}

/** A job that is gone, has not ended or is a child has no line. */
async function readLines(store: Store, ids: string[]): Promise<Map<string, Line | undefined>> {
  const lines = new Map<string, Line | undefined>();
  await inGroups(ids, READS_AT_ONCE, async (id) => {
    const job = (await store.records.get(jobs, id))?.value;
    const summary = job && !job.child && summaryOf(await readJobRecords(store, job));
    lines.set(id, job && summary && hasEnded(summary.state) ? await lineOf(store, job, summary) : undefined);
  });
  return lines;
}

async function withLines(
  { blobs }: Store,
  pages: Page[],
  changes: Map<string, Line | undefined>,
  serial: number,
): Promise<Page[]> {
  const pageOf = (id: string): number =>
    Math.max(
      pages.findLastIndex(({ first }) => first <= id),
      0,
    );
  const changed = [...pages];
  // The last page comes first, so that a page that splits or empties moves none that are still to change.
  for (const index of [...new Set([...changes.keys()].map(pageOf))].sort((a, b) => b - a)) {
    const before = pages[index] ? linesIn(await readPage(blobs, pages[index])) : [];
    const added = [...changes].flatMap(([id, line]) => (line && pageOf(id) === index ? line : []));
    const after = [...before.filter(({ id }) => !changes.has(id)), ...added].sort((a, b) => (a.id < b.id ? -1 : 1));
    if (JSON.stringify(after) !== JSON.stringify(before))
      changed.splice(index, 1, ...(await writePages(blobs, after, serial)));
  }
  return changed;
}

/** A page that was written for this serial or an earlier one, and is not in the catalog, can never be in a later one. */
async function removeOldPages({ blobs }: Store, { pages, serial }: Catalog): Promise<void> {
  const kept = new Set(pages.map(({ name }) => name));
  for (const name of (await blobs.list(CATALOG_FOLDER)).map((segment) => `${CATALOG_FOLDER}/${segment}`)) {
    if (serialOf(name) <= serial && !kept.has(name)) await blobs.remove(name);
  }
}
