import { stopWordLists } from '../../../shared/blueprints/builtins/stop-words.ts';
import { everyWord, wordLister } from '../../../shared/blueprints/builtins/word-list.ts';
import type { WordParams } from '../../../shared/blueprints/builtins/word-rule.ts';
import type { Row } from '../../../shared/model/data.ts';
import { turnsFor } from '../../api/read-turns.ts';
import type { Address } from '../address.ts';
import { drawBars, percentOf } from '../drawings/bars.ts';
import { drawCloud } from '../drawings/cloud.ts';
import { plural } from '../format.ts';
import { linkedWord, WORD_FILTERS } from '../text/corpus.ts';
import { type ResultVisit, readRowsPage } from './explorer.ts';
import { type ShownRow, takeRows, toShownRow } from './paging.ts';

const BAR_WORDS = 15;
const CLOUD_WORDS = 80;

const SPLITS: Record<WordParams['split'], string> = {
  words:
    'A word is a run of letters and digits, in any script. An apostrophe inside it stays; a hyphen, an underscore or ' +
    'any other mark ends it. Scripts that use no spaces, such as Chinese and Thai, are cut by dictionary.',
  whitespace: 'A word is whatever stands between white space, punctuation included.',
  simple: 'A word is whatever stands between white space, full stops, commas and asterisks.',
};

function ruleOf(params: WordParams): string {
  const { language, 'stop-words': stopWords, 'min-length': minLength } = params;
  return [
    SPLITS[params.split],
    params.case === 'keep'
      ? 'Capitals are kept, so “The” and “the” are two words.'
      : `Words are put in lower case${language ? ` by the rules of “${language}”` : ''}.`,
    minLength > 1 && `Words of fewer than ${plural(minLength, 'character')} were left out.`,
    stopWords && `The stop words “${stopWords}” were left out.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** What someone typed, spelt as the job would have counted it. */
const wordsIn = (text: string, params: WordParams): string[] => wordLister(everyWord(params))(text);

/** In lower case. */
export function hiddenWords(params: WordParams, address: Address): Set<string> {
  const folding = { ...params, case: 'fold', split: 'whitespace' } as const;
  const common = stopWordLists().get(address.get('hide-language')) ?? [];
  const listed = `${common.join(' ')} ${address.get('hide').replaceAll(',', ' ')}`;
  return new Set(wordsIn(`${listed} ${listed.replaceAll('’', "'")}`, folding));
}

let languages: { code: string; name: string }[] | undefined;

function listLanguages(): { code: string; name: string }[] {
  const names = new Intl.DisplayNames('en', { type: 'language', fallback: 'none' });
  const all = [...stopWordLists().keys()].map((code) => ({ code, name: names.of(code) ?? code }));
  return all.sort((a, b) => Number(b.code === 'en') - Number(a.code === 'en') || a.name.localeCompare(b.name));
}

/** The model of the `words` template. */
export async function wordsModel(visit: ResultVisit, params: WordParams): Promise<object> {
  const { asker, view: job, result, address } = visit;
  const { blobs } = asker.web.store;
  const { table } = result;
  const hidden = hiddenWords(params, address);
  const hides = ({ key }: Row): boolean => hidden.has(String(key).toLowerCase());
  const inTurn = await turnsFor(blobs, table);
  const typed = address.get('search');
  const spelt = wordsIn(typed, params);
  const search = spelt.length === 1 ? spelt[0] : typed.trim();
  const [top, page] = await Promise.all([
    inTurn(() => takeRows(blobs, table, { limit: CLOUD_WORDS, hides }, toShownRow)),
    readRowsPage(visit, {
      search,
      hidden: [...hidden],
      numbered: true,
      stored: { column: 1, descending: true },
      startsHigh: (column) => column === 1,
    }),
  ]);

  const entryOf = ({ cells: [word, value] }: ShownRow): { label: string; href?: string; value: number } => ({
    ...linkedWord(job.id, word, address.pick(...WORD_FILTERS)),
    value: Number(value),
  });
  const leading = top.map(entryOf);
  const cloud = drawCloud(leading.map(({ label, value }) => ({ text: label, weight: value })));
  const total = table.total ?? 0;
  languages ??= listLanguages();
  return {
    ...page,
    files: job.progress?.files ?? 0,
    total,
    distinct: table.rows,
    languages,
    hideLanguage: address.get('hide-language'),
    hide: address.get('hide'),
    search: typed,
    bars: drawBars(leading.slice(0, BAR_WORDS)),
    cloud: { ...cloud, words: cloud.words.map((word, index) => ({ ...word, href: leading[index].href })) },
    rows: page.rows.map((row) => {
      const entry = entryOf(row);
      return {
        ...entry,
        rank: row.number + 1,
        fraction: entry.value / total,
        percent: percentOf(entry.value, leading[0]?.value ?? 0),
      };
    }),
    rule: ruleOf(params),
  };
}
