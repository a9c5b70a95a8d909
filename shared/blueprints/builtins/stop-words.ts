import * as stopword from 'stopword';

/** The package names its lists by three-letter codes. People know `en` better than `eng`, so either will do. */
const canonical = (code: string): string => new Intl.Locale(code.slice(0, 3)).language;

let lists: Map<string, readonly string[]> | undefined;

/** The common words of each language, by its shortest code. */
export function stopWordLists(): ReadonlyMap<string, readonly string[]> {
  lists ??= new Map(
    Object.entries(stopword).flatMap(([code, words]) =>
      /^[a-z]{3}$/.test(code) && Array.isArray(words)
        ? [[code === 'nob' ? 'no' : canonical(code), words as string[]]]
        : [],
    ),
  );
  return lists;
}

/** `written` is a language code, or words with commas or spaces between them. `it,` is a list of one word. */
export function stopWords(written: string): readonly string[] {
  const [, code] = /^([a-z]{2,3})(?:[-_][a-z]{2})?$/i.exec(written.trim()) ?? [];
  const list = code && stopWordLists().get(code === 'nb' ? 'no' : canonical(code));
  return list || written.split(/[,\s]+/).filter(Boolean);
}
