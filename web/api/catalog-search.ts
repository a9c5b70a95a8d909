import type { Catalog } from '../../shared/jobs/catalog.ts';
import { type Group, idsWith, onOneLine, type Page, readPage, type Traits } from '../../shared/jobs/catalog-page.ts';
import type { Blobs } from '../../shared/store/store.ts';

/** The newest pages stay in memory. These hold about 250,000 jobs in 20 MB, and older ones are read for each search. */
const CACHED_PAGES = 256;
const TRIGRAM_BITS = 1 << 16;

/** A page, and a set of hashes of each three neighbouring characters in it. Most pages fail a search on those alone. */
interface LoadedPage {
  groups: Group[];
  trigrams: Uint8Array;
}

/** By the page's name. Pages never change. */
const cache = new Map<string, Promise<LoadedPage>>();

const trigramAt = (text: string, at: number): number =>
  ((text.charCodeAt(at) * 251 + text.charCodeAt(at + 1)) * 251 + text.charCodeAt(at + 2)) % TRIGRAM_BITS;

async function load(blobs: Blobs, page: Page): Promise<LoadedPage> {
  const groups = await readPage(blobs, page);
  const trigrams = new Uint8Array(TRIGRAM_BITS / 8);
  for (const { text } of groups) {
    for (let at = 0; at + 2 < text.length; at++) {
      const hash = trigramAt(text, at);
      trigrams[hash >> 3] |= 1 << (hash & 7);
    }
  }
  return { groups, trigrams };
}

function mayHold({ trigrams }: LoadedPage, needle: string): boolean {
  for (let at = 0; at + 2 < needle.length; at++) {
    const hash = trigramAt(needle, at);
    if ((trigrams[hash >> 3] & (1 << (hash & 7))) === 0) return false;
  }
  return true;
}

export interface CatalogQuery {
  /** Folded. */
  needle: string;
  accepts(traits: Traits): boolean;
  /** Only ids below this one are wanted. */
  before?: string;
  /** The jobs that may have no line. */
  unfinished: string[];
}

/** The ids of the jobs up to the catalog's end that may match, newest first, a page's worth at a time. */
export async function* searchCatalog(
  blobs: Blobs,
  { pages, through }: Catalog,
  query: CatalogQuery,
): AsyncGenerator<string[]> {
  const { accepts, before } = query;
  const needle = onOneLine(query.needle);
  const isWanted = (id: string): boolean => id <= through && (before === undefined || id < before);
  const cached = new Set(pages.slice(-CACHED_PAGES).map(({ name }) => name));
  for (const name of cache.keys()) if (!cached.has(name)) cache.delete(name);

  const unfinished = query.unfinished.filter(isWanted).sort();
  for (const page of pages.filter(({ first }) => isWanted(first)).reverse()) {
    const loading = cache.get(page.name) ?? load(blobs, page);
    if (cached.has(page.name)) cache.set(page.name, loading);
    const loaded = await loading.catch((error) => {
      cache.delete(page.name);
      throw error;
    });
    const isWorthScanning = mayHold(loaded, needle);
    const suggested = loaded.groups
      .filter(({ traits }) => (isWorthScanning || traits.hasMore) && accepts(traits))
      .flatMap((group) => idsWith(group, group.traits.hasMore ? '' : needle));
    const marked = unfinished.splice(unfinished.findLastIndex((id) => id < page.first) + 1);
    const ids = new Set([...suggested.filter(isWanted), ...marked]);
    if (ids.size > 0) yield [...ids].sort().reverse();
  }
  yield unfinished.reverse();
}
