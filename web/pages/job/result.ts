import { toText } from '../../../shared/jobs/results.ts';
import type { JobView } from '../../../shared/jobs/view.ts';
import { resultsOf } from '../../../shared/model/descriptor.ts';
import type { Job } from '../../../shared/model/job.ts';
import { withResult } from '../../api/results.ts';
import type { Asker } from '../../api/route.ts';
import type { Address } from '../address.ts';
import { drawBars } from '../drawings/bars.ts';
import { shorten } from '../format.ts';
import { isLogSummary, logModel } from '../result/log.ts';
import { tableModel } from '../result/table.ts';
import { wordsModel } from '../result/words.ts';
import { wordParamsOf } from '../text/corpus.ts';

const PREVIEW_ROWS = 15;
const LONGEST_LABEL = 200;

/** One of a job's results or, until there is one, its leading rows so far. */
export async function resultPage(asker: Asker, job: Job, view: JobView, address: Address): Promise<object> {
  const name = address.get('result') || resultsOf(job.descriptor)[0];
  const tab = `result ${name}`;
  const readable = job.stream ? view.endedAt === undefined || Object.hasOwn(view.results, name) : view.state === 'done';
  if (!readable) {
    const leading = view.endedAt ? [] : (view.progress?.preview ?? []).slice(0, PREVIEW_ROWS);
    const labelled = leading.map(({ key, value }) => ({ label: shorten(toText(key), LONGEST_LABEL), value }));
    return { tab, preview: drawBars(labelled) };
  }

  return withResult(asker.web.store, job, name, async (result) => {
    const visit = { asker, job, view, result, address };
    const params = wordParamsOf(view);
    if (params) return { tab, words: await wordsModel(visit, params) };
    const log = isLogSummary(job) ? await logModel(visit) : undefined;
    return { tab, dashboard: log, table: await tableModel(visit, { hasChart: !log }) };
  });
}
