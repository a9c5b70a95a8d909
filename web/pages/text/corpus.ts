// What the pages about a word count's text have in common.

import { fileKey } from '../../../shared/blueprints/builtins/by-file.ts';
import type { WordParams } from '../../../shared/blueprints/builtins/word-rule.ts';
import { compareKeys } from '../../../shared/jobs/results.ts';
import type { JobView } from '../../../shared/jobs/view.ts';
import type { Job } from '../../../shared/model/job.ts';
import { HttpError } from '../../api/http-error.ts';
import type { Asker } from '../../api/route.ts';
import type { Address } from '../address.ts';
import { shorten } from '../format.ts';
import { type Lookup, lookUpInInput } from '../job/lookup.ts';
import type { ResultVisit } from '../result/explorer.ts';
import type { Section, SortedRows } from '../result/sorted-rows.ts';

/** A longer word is cut short on the page, and has no link. */
const LONGEST_WORD = 200;

export interface TextVisit extends Omit<ResultVisit, 'result'> {
  params: WordParams;
}

/** The parameters, if the job is the built-in `words` alone. */
export function wordParamsOf({ descriptor, params }: Pick<Job, 'descriptor' | 'params'>): WordParams | undefined {
  const [[name, step], ...others] = Object.entries(descriptor.steps);
  return step.builtin === 'words' && others.length === 0 ? (params[name] as WordParams) : undefined;
}

/** The tabs that a word count has beside its result, once it is done. */
export function textTabsOf(job: JobView): { name: string; label: string; href: string }[] {
  if (!wordParamsOf(job) || job.state !== 'done') return [];
  const compare = { name: 'compare', label: 'Compare', href: `/jobs/${job.id}/keywords` };
  return job.stream ? [compare] : [{ name: 'files', label: 'Files', href: `/jobs/${job.id}/files` }, compare];
}

/** Gives the model of a page about a word count, or `unavailable`, which says why the job has no such page now. */
export const aboutText =
  (tab: string, model: (visit: TextVisit) => Promise<object>, { needsInput = true } = {}) =>
  async (asker: Asker, job: Job, view: JobView, address: Address): Promise<object> => {
    const params = wordParamsOf(view);
    if (!params) throw new HttpError(404, 'unknown-page', 'Only a word count has this page.');
    if (needsInput && job.stream) {
      const detail = 'A stream drops its text once it has been counted, so nothing can be looked up in it.';
      return { tab, unavailable: { title: 'The text is not kept', detail } };
    }
    if (view.state === 'done') return { tab, ...(await model({ asker, job, view, params, address })) };
    return {
      tab,
      unavailable: { title: 'The words have not been counted', detail: 'This page needs a job that is done.' },
    };
  };

/** How the list of words was filtered. A word's page keeps these, for its collocates and for the way back. */
export const WORD_FILTERS = ['search', 'hide-language', 'hide'];

/** A word, with a link to its page. */
export function linkedWord(
  job: string,
  word: string,
  more: Record<string, string> = {},
): { label: string; href?: string } {
  const href = word.length > LONGEST_WORD ? undefined : `/jobs/${job}/word?${new URLSearchParams({ word, ...more })}`;
  return { label: shorten(word, LONGEST_WORD), href };
}

/** One lookup gives the keywords of every file. */
export const lookUpKeywords = ({ asker, job }: TextVisit): Promise<Lookup> => lookUpInInput(asker, job, 'keywords');

export const rowsOfFile = (rows: SortedRows, file: string): Promise<Section> =>
  rows.section(([name]) => compareKeys(fileKey(name), fileKey(file)));
