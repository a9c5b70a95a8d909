import { builtinDescriptor } from '../../../shared/blueprints/builtins/index.ts';
import { plainLetters } from '../../../shared/blueprints/builtins/plain-letters.ts';
import type { WordParams } from '../../../shared/blueprints/builtins/word-rule.ts';
import { JOB_ID } from '../../../shared/jobs/id.ts';
import { cells } from '../../../shared/jobs/results.ts';
import { hasEnded, type JobView, readJobView } from '../../../shared/jobs/view.ts';
import type { Caller } from '../../../shared/model/access.ts';
import type { ResultTable } from '../../../shared/model/run.ts';
import type { Blobs, Store } from '../../../shared/store/store.ts';
import { HttpError } from '../../api/http-error.ts';
import { readLedger } from '../../api/job-records.ts';
import { turnsFor } from '../../api/read-turns.ts';
import type { Address } from '../address.ts';
import { drawBars } from '../drawings/bars.ts';
import { takeRows } from '../result/paging.ts';
import { wordParamsOf } from '../result/words.ts';

const LINES_SHOWN = 50;
const FILES_SHOWN = 60;
const CONTEXT_LENGTH = 90;
const WORD_CHARACTER = String.raw`[\p{L}\p{M}\p{N}]`;

/** A line, cut around the word's first appearance. A spelling that only the word rule knows goes unmarked. */
export function aroundWord(
  line: string,
  word: string,
  keepsCase: boolean,
): Record<'before' | 'match' | 'after', string> {
  const text = plainLetters(line).normalize().replaceAll('\u00ad', '').replace(/\s+/g, ' ');
  const spelling = word.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&').replaceAll("'", "['’]");
  const alone = `(?<!${WORD_CHARACTER}['’]?)${spelling}(?!['’]?${WORD_CHARACTER})`;
  const flags = keepsCase ? 'u' : 'iu';
  const found = new RegExp(alone, flags).exec(text) ?? new RegExp(spelling, flags).exec(text);
  const [start, match] = [found?.index ?? 0, found?.[0] ?? ''];
  const end = start + match.length;
  return {
    before: text.slice(Math.max(0, start - CONTEXT_LENGTH), start),
    match,
    after: text.slice(end, end + CONTEXT_LENGTH),
  };
}

async function linesOf(blobs: Blobs, table: ResultTable, word: string, params: WordParams): Promise<object> {
  const lines = await takeRows(blobs, table, { limit: LINES_SHOWN }, ({ row }) => {
    const [file, line, text] = cells(row, table);
    // Slices that were not cloned would keep the whole line in memory.
    return structuredClone({ place: `${file}:${line}`, ...aroundWord(text, word, params.case === 'keep') });
  });
  return { lines, rowCount: table.rows };
}

/** The index of one word is one row: its count in each file. */
async function filesOf(blobs: Blobs, table: ResultTable): Promise<object> {
  const [only] = await takeRows(blobs, table, { limit: 1 }, ({ row }) => row.value);
  const counts = Object.entries((only ?? {}) as Record<string, number>);
  const files = counts.map(([label, value]) => ({ label, value })).sort((a, b) => b.value - a.value);
  return { bars: drawBars(files.slice(0, FILES_SHOWN)), fileCount: files.length };
}

/** The request that runs a built-in for one word over the job's input, by the job's own word rule. */
function lookupUrl(job: JobView, blueprint: string, word: string, params: WordParams): string {
  const declared = builtinDescriptor(blueprint)?.steps[blueprint].params ?? {};
  const query = new URLSearchParams({ blueprint, 'p.word': word });
  // grep reads the markup of a web page unless it is told otherwise, and a word count does not.
  for (const [name, value] of Object.entries({ markup: false, ...params })) {
    if (Object.hasOwn(declared, name) && value !== undefined) query.set(`p.${name}`, String(value));
  }
  return `/api/jobs/${job.id}/rerun?${query}`;
}

/** A word in context and by file. Each is the result of an ordinary job, whose id the address holds once it exists. */
export async function wordPage(store: Store, caller: Caller, job: JobView, address: Address): Promise<object> {
  const word = address.get('word');
  const params = wordParamsOf(job);
  if (!word || !params) throw new HttpError(404, 'unknown-page', 'Only a word of a word count has a page.');

  const lookUp = async (
    name: string,
    blueprint: string,
    show: (table: ResultTable) => Promise<object>,
  ): Promise<object> => {
    const id = address.get(name);
    const lookup = JOB_ID.test(id) ? await readJobView(store, id, caller) : undefined;
    if (lookup?.params[blueprint]?.word !== word) return { name, start: lookupUrl(job, blueprint, word, params) };
    if (!hasEnded(lookup.state)) return { id, live: true, waitingFor: lookup.progress && lookup.waitingFor };
    const table = lookup.state === 'done' && (await readLedger(store, id))?.flow.results.result;
    if (!table) return { id, problem: lookup.failure?.message ?? 'The job that looked it up was cancelled.' };
    const inTurn = await turnsFor(store.blobs, table);
    return { id, done: true, ...(await inTurn(show, table)) };
  };
  const [context, files] = await Promise.all([
    lookUp('context', 'grep', (table) => linesOf(store.blobs, table, word, params)),
    lookUp('files', 'index', (table) => filesOf(store.blobs, table)),
  ]);

  const cause = job.stream
    ? 'A stream drops its text once it has been counted, so a word cannot be looked up in it.'
    : 'Inputs are removed some time after their job ends. Start a new job with the same files to look a word up.';
  return {
    tab: 'result result',
    word,
    back: address.with({ word: undefined, context: undefined, files: undefined }, `/jobs/${job.id}`),
    gone: (job.stream || !job.inputKept) && ('start' in context || 'start' in files) && cause,
    context,
    files,
  };
}
