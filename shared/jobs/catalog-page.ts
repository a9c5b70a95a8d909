import type { Job } from '../model/job.ts';
import { type Extent, readExtent, writeExtent } from '../store/extent.ts';
import type { Blobs, Store } from '../store/store.ts';
import { otherFileNames } from './file-names.ts';
import { freshName } from './id.ts';
import { type JobState, type JobSummary, versionedName } from './view.ts';

export const CATALOG_FOLDER = 'catalog';

/** A page ends once its lines have this many characters. */
const PAGE_LENGTH = 64 << 10;
/** A line holds a job's other names of files only if they have no more characters than this. */
const MOST_OTHER_NAMES = 16 << 10;

/** What a list filters jobs by, besides their text. */
export interface Traits {
  owner?: { id: string };
  shared: boolean;
  state: JobState;
  /** The job has more names of files than its line holds, so it may match any search. */
  hasMore?: true;
}

/** One job in the catalog. */
export interface Line {
  id: string;
  traits: Traits;
  /** Its `searchTexts`, each ended by U+0000. The first is the id. */
  text: string;
}

export interface Page extends Extent {
  /** The least id in it. */
  first: string;
}

/** A page holds its lines in groups with the same traits, so that a search tests the traits once and scans one string. */
export interface Group {
  traits: Traits;
  /** The lines' texts, each ended by a newline. */
  text: string;
}

export const folded = (text: string): string => text.toLowerCase().normalize();

/** What a search looks in, besides the job's `otherFileNames`. */
export function searchTexts(job: JobSummary): string[] {
  const { id, title, files, places } = job;
  const inputs = (places?.inputs ?? []).map(({ name }) => name);
  return [id, versionedName(job), ...(title ? [title] : []), ...files.names, ...inputs].map(folded);
}

export const onOneLine = (text: string): string => text.replaceAll('\n', ' ');

export async function lineOf(store: Store, job: Job, summary: JobSummary): Promise<Line> {
  const traits: Traits = { owner: job.owner && { id: job.owner.id }, shared: summary.shared, state: summary.state };
  let others = '';
  for await (const names of otherFileNames(store, summary)) {
    others += names.map((name) => `${folded(name)}\0`).join('');
    if (others.length <= MOST_OTHER_NAMES) continue;
    traits.hasMore = true;
    others = '';
    break;
  }
  return { id: job.id, traits, text: onOneLine(`${searchTexts(summary).join('\0')}\0${others}`) };
}

const idAt = (text: string, lineStart: number): string => text.slice(lineStart, text.indexOf('\0', lineStart));

/** In the order of their ids. */
export const linesIn = (groups: Group[]): Line[] =>
  groups
    .flatMap(({ traits, text }) =>
      text
        .split('\n')
        .slice(0, -1)
        .map((line) => ({ id: idAt(line, 0), traits, text: line })),
    )
    .sort((a, b) => (a.id < b.id ? -1 : 1));

/** The ids of the lines that hold `needle`, which must be folded and on one line. */
export function idsWith({ text }: Group, needle: string): string[] {
  const ids: string[] = [];
  for (
    let at = text.indexOf(needle);
    at >= 0 && at < text.length;
    at = text.indexOf(needle, text.indexOf('\n', at) + 1)
  ) {
    ids.push(idAt(text, text.lastIndexOf('\n', at) + 1));
  }
  return ids;
}

export const readPage = async (blobs: Blobs, page: Page): Promise<Group[]> =>
  JSON.parse((await readExtent(blobs, page)).toString());

/** The serial of the catalog for which a page was written. */
export const serialOf = (name: string): number => Number.parseInt(name.slice(CATALOG_FOLDER.length + 1), 10);

/** `lines` must be in the order of their ids. */
export async function writePages(blobs: Blobs, lines: Line[], serial: number): Promise<Page[]> {
  const pages: Page[] = [];
  for (let next = 0; next < lines.length; ) {
    const first = lines[next].id;
    const groups = new Map<string, Group>();
    for (let length = 0; next < lines.length && length < PAGE_LENGTH; next++) {
      const { traits, text } = lines[next];
      const key = JSON.stringify(traits);
      groups.set(key, { traits, text: `${groups.get(key)?.text ?? ''}${text}\n` });
      length += text.length;
    }
    const bytes = Buffer.from(JSON.stringify([...groups.values()]));
    pages.push({ first, ...(await writeExtent(blobs, `${CATALOG_FOLDER}/${serial}-${freshName()}`, bytes)) });
  }
  return pages;
}
