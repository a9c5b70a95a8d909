import * as stopword from 'stopword';
import { AdjustableInputError } from '../../model/failure.ts';
import { closest } from '../../platform/validation/suggest.ts';

/** The package names its lists by three-letter codes. People know `en` better than `eng`, so either will do. */
const canonical = (code: string): string => new Intl.Locale(code.slice(0, 3)).language;

/** Pronouns, auxiliaries, prepositions and the like, which the package's short English list lacks. */
const MORE_ENGLISH =
  `above again against along although among around behind below beside beyond cannot does doing done down
  during either else even ever every few further having hers herself however its itself just may mine myself neither no
  nor not off once one onto ought ours ourselves own shall she so theirs themselves therefore though thus till toward
  towards unless until unto upon us when whether whom whose why will within without yet yours yourself yourselves
  aren't can't couldn't didn't doesn't don't hadn't hasn't haven't he'd he'll he's i'd i'll i'm i've isn't it's let's
  she'd she'll she's shouldn't that's there's they'd they'll they're they've wasn't we'd we'll we're we've weren't
  what's who's won't wouldn't you'd you'll you're you've`.split(/\s+/);

let lists: Map<string, readonly string[]> | undefined;

/** The common words of each language, by its shortest code. */
export function stopWordLists(): ReadonlyMap<string, readonly string[]> {
  lists ??= new Map(
    Object.entries({ ...stopword, eng: [...stopword.eng, ...MORE_ENGLISH] }).flatMap(([code, words]) =>
      /^[a-z]{3}$/.test(code) && Array.isArray(words)
        ? [[code === 'nob' ? 'no' : canonical(code), words as string[]]]
        : [],
    ),
  );
  return lists;
}

/** Language codes that are likelier to be meant as English words or names when they stand in a list. */
const EVERYDAY_WORDS = new Set('ben cat dan fin hi hun id lit mar nor pan ron spa'.split(' '));

const AS_WORDS = 'To leave out the words as they are written, end the list with a comma.';

let codesByName: Map<string, string> | undefined;

/** The two-letter code of every language that has one, with or without a list, by its English name in lower case. */
function languageCodes(): ReadonlyMap<string, string> {
  if (codesByName) return codesByName;
  const names = new Intl.DisplayNames('en', { type: 'language', fallback: 'none' });
  const letters = [...'abcdefghijklmnopqrstuvwxyz'];
  const codes = [...letters.flatMap((first) => letters.map((second) => first + second)), ...stopWordLists().keys()];
  codesByName = new Map();
  for (const code of codes) {
    const name = names.of(code);
    if (name) codesByName.set(name.toLowerCase(), code);
  }
  return codesByName;
}

const codeIn = (item: string): string | undefined => /^([a-z]{2,3})(?:[-_][a-z]{2})?$/.exec(item)?.[1];

/** The stop words of the language that has this code or English name, if there is such a list. */
function listOf(item: string): readonly string[] | undefined {
  const code = codeIn(item) ?? languageCodes().get(item);
  return code === undefined ? undefined : stopWordLists().get(code === 'nb' ? 'no' : canonical(code));
}

const isEnglishWord = (item: string): boolean => EVERYDAY_WORDS.has(item) || Boolean(listOf('en')?.includes(item));

function refuse(reason: string): never {
  throw new AdjustableInputError(`In stop-words, ${reason} ${AS_WORDS}`);
}

/**
 * The words that the parameter stands for. `written` lists languages, by code or English name, and words. A list that
 * ends with a comma has only words. Throws `Misread` where taking an item either way could be wrong.
 */
export function stopWords(written: string): readonly string[] {
  const words = written.split(/[,\s]+/).filter(Boolean);
  if (written.trimEnd().endsWith(',')) return words;
  const items = words.map((word) => word.toLowerCase());
  const alone = items.length === 1 && !written.includes(',');
  // In "a, an, it" or "cat, dog", nothing but English words would name a language, so none is meant.
  const hasLanguage = alone || items.some((item) => listOf(item) && !isEnglishWord(item));
  return items.flatMap((item, index) => {
    const list = hasLanguage ? listOf(item) : undefined;
    if (list && !alone) assertMeantAsLanguage(item, items);
    if (!list && !isEnglishWord(item)) assertMeantAsWord(item, alone);
    return list ?? words[index];
  });
}

/** A code may be a common word too, as `en` is in the French list "le, la, en". */
function assertMeantAsLanguage(item: string, items: readonly string[]): void {
  if (!codeIn(item)) return;
  const others = items.filter((other) => other !== item);
  const isAmongItsKind = (list: readonly string[]): boolean =>
    list.includes(item) && others.some((other) => list.includes(other));
  if (isEnglishWord(item) || [...stopWordLists().values()].some(isAmongItsKind)) {
    refuse(`"${item}" could be a word or a language. For a language, write its name, such as english.`);
  }
}

function assertMeantAsWord(item: string, alone: boolean): void {
  if (/\.(txt|csv|json)$/.test(item)) refuse(`"${item}" looks like a file. Give the words themselves.`);
  const languages = languageCodes();
  if (alone && (languages.has(item) || [...languages.values()].includes(codeIn(item) ?? ''))) {
    refuse(`"${item}" is a language for which there is no list. Give its common words instead.`);
  }
  // Many short words are one slip away from some language, as "tail" is from Thai.
  const candidates = item.length < 5 ? [] : [...languages.keys()].filter((name) => name[0] === item[0] && listOf(name));
  const meant = closest(item, candidates);
  if (meant) refuse(`"${item}" is not a language. Did you mean "${meant}"?`);
}
