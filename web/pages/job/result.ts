import { toText } from '../../../shared/jobs/results.ts';
import type { JobView } from '../../../shared/jobs/view.ts';
import { isOrdered, resultsOf } from '../../../shared/model/descriptor.ts';
import type { Job } from '../../../shared/model/job.ts';
import type { Store } from '../../../shared/store/store.ts';
import { turnsFor } from '../../api/read-turns.ts';
import { withResult } from '../../api/results.ts';
import type { Address } from '../address.ts';
import { drawBars } from '../drawings/bars.ts';
import { shorten } from '../format.ts';
import { tableModel } from '../result/table.ts';
import { wordParamsOf, wordsModel } from '../result/words.ts';

const PREVIEW_ROWS = 15;
const LONGEST_LABEL = 200;

/** One of a job's results or, until there is one, its leading rows so far. */
export async function resultPage(store: Store, job: Job, view: JobView, address: Address): Promise<object> {
  const name = address.get('result') || resultsOf(job.descriptor)[0];
  const tab = `result ${name}`;
  const readable = job.stream ? view.endedAt === undefined || Object.hasOwn(view.results, name) : view.state === 'done';
  if (!readable) {
    const leading = view.endedAt ? [] : (view.progress?.preview ?? []).slice(0, PREVIEW_ROWS);
    const labelled = leading.map(({ key, value }) => ({ label: shorten(toText(key), LONGEST_LABEL), value }));
    return { tab, preview: drawBars(labelled) };
  }

  return withResult(store, job, name, async ({ table }) => {
    const common = {
      live: view.endedAt === undefined,
      exportUrl: `/api/jobs/${job.id}/result?${new URLSearchParams({ result: name, download: 'true' })}`,
    };
    const inTurn = await turnsFor(store.blobs, table);
    const params = wordParamsOf(view);
    if (params)
      return { tab, words: { ...common, ...(await inTurn(wordsModel, store.blobs, view, params, table, address)) } };
    const [first, ...others] = job.descriptor.topics[name].producers.map(({ step }) => step);
    const { keyed, joins } = job.descriptor.steps[first];
    const byKey = others.length === 0 && keyed && !joins && !isOrdered(job, first);
    return { tab, table: { ...common, ...(await inTurn(tableModel, store.blobs, table, byKey, address)) } };
  });
}
