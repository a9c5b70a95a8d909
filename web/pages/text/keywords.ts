import { type WordParams, wordParams } from '../../../shared/blueprints/builtins/word-rule.ts';
import { mayManage } from '../../../shared/jobs/access.ts';
import { type JobSummary, readJobRecords, summaryOf } from '../../../shared/jobs/view.ts';
import { findReadableJob } from '../../access/rules.ts';
import { listJobs } from '../../api/history.ts';
import { percentOf } from '../drawings/bars.ts';
import { count } from '../format.ts';
import { describeJob } from '../job/frame.ts';
import { cardOf, lookUp } from '../job/lookup.ts';
import { PAGE_ROWS, pagerOf } from '../result/pager.ts';
import type { SortedRows } from '../result/sorted-rows.ts';
import { aboutText, linkedWord, lookUpKeywords, rowsOfFile, type TextVisit, wordParamsOf } from './corpus.ts';

const JOBS_OFFERED = 50;
/** The names under which the two results are compared. */
const [OURS, THEIRS] = ['this-job.jsonl', 'other-job.jsonl'];

/** A list of keywords: its file among the rows, its headings, and the link for each word. */
interface Side {
  file: string;
  title: string;
  counts: [own: string, other: string];
  link(word: string): object;
}

async function listsOf(rows: SortedRows, { address }: TextVisit, sides: Side[]): Promise<object> {
  const sections = await Promise.all(sides.map(({ file }) => rowsOfFile(rows, file)));
  const pager = pagerOf(address, Math.max(...sections.map(({ from, to }) => to - from)));
  const scoreOf = (cells: string[]): number => Number(cells[4]);
  const best = Math.max(...(await Promise.all(sections.map((each) => rows.take(each, 1)))).flat().map(scoreOf));
  const lists = sides.map(async ({ title, counts, link }, index) => {
    const words = (await rows.take(sections[index], PAGE_ROWS, pager.offset)).map((cells) => {
      const [, word, own, other] = cells;
      const score = scoreOf(cells);
      return {
        ...link(word),
        own: Number(own),
        other: Number(other),
        score: score.toFixed(1),
        percent: percentOf(score, best),
      };
    });
    return { title, counts, words };
  });
  return { pager: best > 0 && pager, lists: await Promise.all(lists) };
}

const titleOf = (job: JobSummary): string => describeJob(job, Date.now()).title;

/** Counts that were made by different rules would differ for that reason alone. */
function differingRules(ours: WordParams, theirs: WordParams): string | undefined {
  const names = (Object.keys(wordParams) as (keyof WordParams)[]).filter((name) => ours[name] !== theirs[name]);
  if (names.length === 0) return undefined;
  return `The two jobs differ in ${names.join(' and ')}, so their counts cannot be compared. Run one again with the other’s parameters.`;
}

async function againstJob(visit: TextVisit, id: string): Promise<object> {
  const { asker, job, params } = visit;
  const { store } = asker.web;
  const other = await findReadableJob(store, asker.caller, id);
  const summary = summaryOf(await readJobRecords(store, other));
  const theirs = wordParamsOf(other);
  if (!theirs || summary.state !== 'done') return { problem: 'Only a word count that is done can be compared.' };
  const problem = differingRules(params, theirs);
  if (problem) return { problem };

  const results = [
    { job, file: OURS },
    { job: other, file: THEIRS },
  ];
  const lookup = lookUp(asker, job, { blueprint: 'keywords', params: { counts: 'true' }, results });
  const linkInOther = (word: string): object => {
    const link = linkedWord(other.id, word);
    return mayManage(asker.caller, other) ? link : { label: link.label };
  };
  return cardOf(lookup, (rows) =>
    listsOf(rows, visit, [
      { file: OURS, title: 'More in this job', counts: ['Here', 'There'], link: (word) => linkedWord(job.id, word) },
      { file: THEIRS, title: `More in ${titleOf(summary)}`, counts: ['There', 'Here'], link: linkInOther },
    ]),
  );
}

function againstOtherFiles(visit: TextVisit, file: string): Promise<object> {
  const link = (word: string): object => linkedWord(visit.job.id, word, { file });
  const side: Side = { file, title: 'More than in the other files', counts: ['Here', 'Elsewhere'], link };
  return cardOf(lookUpKeywords(visit), (rows) => listsOf(rows, visit, [side]));
}

/** The words that set one `file` apart from the others, or the job from the one that it is set `against`. */
export const keywordsPage = aboutText(
  'compare',
  async (visit) => {
    const { asker, job, address } = visit;
    const [file, against] = [address.get('file'), address.get('against')];
    if (file && !job.stream) return { tab: 'files', file, comparison: await againstOtherFiles(visit, file) };

    const { jobs } = await listJobs(asker.web.store, asker.caller, {
      search: 'words',
      state: 'done',
      limit: JOBS_OFFERED,
    });
    const others = jobs
      .filter(({ id, blueprint }) => id !== job.id && blueprint === 'words')
      .map((other) => ({
        id: other.id,
        label: `${titleOf(other)} (${count(other.results.result?.total ?? 0)} words)`,
        selected: other.id === against,
      }));
    return { others, comparison: against && (await againstJob(visit, against)) };
  },
  { needsInput: false },
);
