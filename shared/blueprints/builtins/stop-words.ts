import * as stopword from 'stopword';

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

function codeOfName(name: string): string | undefined {
  if (!/^[a-z]+$/.test(name)) return undefined;
  const names = new Intl.DisplayNames('en', { type: 'language' });
  return [...stopWordLists().keys()].find((code) => names.of(code)?.toLowerCase() === name);
}

/** `written` is a language's code or English name, or a list of words. `it,` is a list of one word. */
export function stopWords(written: string): readonly string[] {
  const word = written.trim().toLowerCase();
  const code = /^([a-z]{2,3})(?:[-_][a-z]{2})?$/.exec(word)?.[1] ?? codeOfName(word);
  const list = code && stopWordLists().get(code === 'nb' ? 'no' : canonical(code));
  return list || written.split(/[,\s]+/).filter(Boolean);
}
