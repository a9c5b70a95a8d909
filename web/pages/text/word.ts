import { basename } from 'node:path/posix';
import { wantedWord } from '../../../shared/blueprints/builtins/word-list.ts';
import { ParamError } from '../../../shared/platform/validation/problems.ts';
import type { Address } from '../address.ts';
import { cardOf, type Lookup, lookUpInInput } from '../job/lookup.ts';
import { PAGE_ROWS, pagerOf } from '../result/pager.ts';
import type { SortedRows } from '../result/sorted-rows.ts';
import { hiddenWords } from '../result/words.ts';
import { aboutText, linkedWord, type TextVisit, WORD_FILTERS } from './corpus.ts';
import { directionOf } from './direction.ts';
import { acrossFiles, MOST_LINES, PARTS, spreadOf, throughFiles } from './trend.ts';

const COLLOCATES_SHOWN = 15;
const CONTEXT_WIDTH = 80;
const ORDERS = [
  { label: 'By place', value: undefined },
  { label: 'By the words before', value: 'before' },
  { label: 'By the words after', value: 'after' },
];

async function concordanceOf(rows: SortedRows, address: Address): Promise<object> {
  const pager = pagerOf(address, rows.table.rows);
  const lines = (await rows.take(rows.all, PAGE_ROWS, pager.offset)).map(([file, line, before, word, after]) => {
    return { file, name: basename(file), line, before, word, after, direction: directionOf(before, word, after) };
  });
  return { pager, lines };
}

async function collocatesOf(rows: SortedRows, { job, params, address }: TextVisit): Promise<object> {
  const hidden = hiddenWords(params, address);
  const words: object[] = [];
  for await (const [word, near, , score] of rows.each()) {
    // A rare word scores well for one chance meeting.
    if (hidden.has(word.toLowerCase()) || near === '1') continue;
    const link = linkedWord(job.id, word, address.pick(...WORD_FILTERS, 'file'));
    if (words.push({ ...link, near: Number(near), score: Number(score).toFixed(1) }) === COLLOCATES_SHOWN) break;
  }
  return { words };
}

/** What someone typed, spelt as the job would have counted it, unless it is not one word. */
function spelt({ address, params }: TextVisit): string | undefined {
  try {
    return wantedWord(address.get('word'), params);
  } catch (error) {
    if (error instanceof ParamError) return undefined;
    throw error;
  }
}

/** One word: how often it is used and where, the words near it, and every occurrence. `file` narrows it to one file. */
export const wordPage = aboutText('result result', async (visit) => {
  const { asker, job, view, address } = visit;
  const filters = new URLSearchParams(address.pick(...WORD_FILTERS));
  const common = { typed: address.get('word'), back: `/jobs/${job.id}${filters.size > 0 ? `?${filters}` : ''}` };
  const word = spelt(visit);
  if (word === undefined) return common;

  const file = address.get('file') || undefined;
  const order = ORDERS.find(({ value }) => value === address.get('by'))?.value;
  const fileCount = view.progress?.files ?? 0;
  const hasFewFiles = fileCount <= MOST_LINES;
  const look = (blueprint: string, given: Record<string, string | undefined>): Promise<Lookup> =>
    lookUpInInput(asker, job, blueprint, { word, ...given });
  const [context, ofAll, ofFile, near] = await Promise.all([
    look('concordance', { file, order, width: String(CONTEXT_WIDTH) }),
    look('trend', { parts: String(hasFewFiles ? PARTS : 1) }),
    file ? look('trend', { file, parts: String(PARTS) }) : undefined,
    look('collocates', { file }),
  ]);
  const isAcross = !file && !hasFewFiles;
  const linkTo = (other?: string): string => address.with({ file: other, page: undefined });
  return {
    ...common,
    word,
    file,
    fileCount,
    hasFiles: fileCount > 1,
    everyFile: linkTo(),
    isAcross,
    // With the text gone and nothing looked up before, one message will do.
    problem: [context, ofAll, near].every(({ problem }) => problem && problem === context.problem) && context.problem,
    orders: ORDERS.map(({ label, value }) => ({ label, value, selected: value === order })),
    context: await cardOf(context, (rows) => concordanceOf(rows, address)),
    trend: await cardOf(ofFile ?? ofAll, async (rows) => ({
      chart: await (isAcross ? acrossFiles : throughFiles)(rows),
    })),
    spread: await cardOf(ofAll, (rows) => spreadOf(rows, file ?? '', linkTo)),
    collocates: await cardOf(near, (rows) => collocatesOf(rows, visit)),
  };
});
