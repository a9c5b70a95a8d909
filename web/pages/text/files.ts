import { readJobRecords, viewOf } from '../../../shared/jobs/view.ts';
import { findJob } from '../../api/job-records.ts';
import { withResult } from '../../api/results.ts';
import { lookUpInInput } from '../job/lookup.ts';
import { type RowsPage, readRowsPage } from '../result/explorer.ts';
import { aboutText, linkedWord, lookUpKeywords, rowsOfFile, type TextVisit } from './corpus.ts';

const KEYWORDS_SHOWN = 5;

async function pageOfFiles({ asker, address }: TextVisit, lookup: string): Promise<RowsPage> {
  const { store } = asker.web;
  const job = await findJob(store, lookup);
  const view = await viewOf(store, await readJobRecords(store, job));
  const exploring = { search: address.get('search').trim(), startsHigh: (column: number): boolean => column > 0 };
  return withResult(store, job, undefined, (result) => readRowsPage({ asker, job, view, result, address }, exploring));
}

/** Each file's size and vocabulary, and the words that most set it apart from the others. */
export const filesPage = aboutText('files', async (visit) => {
  const { asker, job, view, address } = visit;
  const hasOthers = (view.progress?.files ?? 0) > 1;
  const [sizes, keywords] = await Promise.all([
    lookUpInInput(asker, job, 'vocabulary'),
    hasOthers ? lookUpKeywords(visit) : undefined,
  ]);
  if (!sizes.done) return sizes;

  const page = await pageOfFiles(visit, sizes.done.id);
  const found = keywords?.done?.rows;
  const rows: object[] = [];
  for (const { cells } of page.rows) {
    const [file, ...figures] = cells;
    const [bytes, words, distinct, once] = figures.map(Number);
    const leading = found ? await found.take(await rowsOfFile(found, file), KEYWORDS_SHOWN) : [];
    rows.push({
      ...{ file, size: bytes, words, distinct, once },
      href: hasOthers && `/jobs/${job.id}/keywords?${new URLSearchParams({ file })}`,
      keywords: leading.map(([, word]) => linkedWord(job.id, word, { file })),
    });
  }
  return {
    ...page,
    done: true,
    rows,
    search: address.get('search'),
    fileCount: sizes.done.rows.table.rows,
    hasOthers,
    keywords: keywords && !keywords.done && keywords,
  };
});
