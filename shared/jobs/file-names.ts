// The names of a job's files, for searching the history. A job's summary has only the first few, and its file tables are
// removed with its input, so the others are kept in records for as long as the job is.
import { createHash } from 'node:crypto';
import { type BatchContent, partsOf, readFiles } from '../connectors/upload/input-log.ts';
import type { Collection, Store } from '../store/store.ts';

/** How many names of its first batch a job's summary has. */
export const NAMES_SHOWN = 20;
/** A record ends once its names have this many characters. */
const RECORD_LENGTH = 64 << 10;
const RECORDS_AT_ONCE = 20;

/** Under `JOB/DIGEST`, so a stream that is sent the same names again and again keeps them once. */
export const fileNames: Collection<{ names: string[] }> = { name: 'names' };

/** Call this before the batch is accepted, so that the names are removed with the job's input log. Safe to repeat. */
export async function keepFileNames(store: Store, job: string, content: BatchContent, isFirst: boolean): Promise<void> {
  const tables = await Promise.all(partsOf(content).map(({ files }) => readFiles(store.blobs, files)));
  const files = tables.flat().slice(isFirst ? NAMES_SHOWN : 0);
  const unsaved = files.filter(({ continues }) => !continues).map(({ name }) => name);
  for (let next = 0; next < unsaved.length; ) {
    const names: string[] = [];
    for (let length = 0; next < unsaved.length && length < RECORD_LENGTH; next++) {
      names.push(unsaved[next]);
      length += unsaved[next].length;
    }
    const digest = createHash('sha256').update(JSON.stringify(names)).digest('hex').slice(0, 32);
    await store.records.put(fileNames, `${job}/${digest}`, { names });
  }
}

interface Listed {
  id: string;
  stream: boolean;
  files: { count: number };
}

/** The names that a job's summary leaves out, some at a time. Most jobs have none, and then the store is not asked. */
export async function* otherFileNames({ records }: Store, { id, stream, files }: Listed): AsyncGenerator<string[]> {
  if (!stream && files.count <= NAMES_SHOWN) return;
  for (let after: string | undefined; ; ) {
    const page = await records.list(fileNames, { prefix: `${id}/`, after, limit: RECORDS_AT_ONCE });
    yield page.flatMap(({ value }) => value.names);
    if (page.length < RECORDS_AT_ONCE) return;
    after = page[RECORDS_AT_ONCE - 1].id;
  }
}
