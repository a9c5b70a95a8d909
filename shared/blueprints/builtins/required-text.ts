/** One escape, class, count or character of a pattern. */
const TOKEN =
  /\\(?:[pPu]\{[\w=]*\}|k<[^\s>|()[\]\\]*>|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[a-zA-Z]|\d+|.)|\[(?:\\.|[^\]\\])*\]|\{\d+,?\d*\}|./gsu;
const LITERAL = /^(?:[^\\.^$*+?()[\]{}|\r\n]|\\[ -/:-@[-`{-~])$/u;
const QUANTIFIER = /^[*+?{]/;
/** Shorter text is in so many lines that looking for it first gains nothing. */
const LEAST_CHARACTERS = 2;

/**
 * Gives a global pattern of plain text that is found in every line that `pattern` matches, if there is such text. It has the
 * longest run of literal characters outside any group, for each of the pattern's alternatives.
 */
export function requiredText({ source, flags }: RegExp): RegExp | undefined {
  const tokens = source.match(TOKEN) ?? [];
  const longest: string[][] = [[]];
  let run: string[] = [];
  let depth = 0;
  for (const [at, token] of tokens.entries()) {
    depth += Number(token === '(') - Number(token === ')');
    if (depth === 0 && token === '|') longest.push([]);
    const isRequired = depth === 0 && LITERAL.test(token) && !QUANTIFIER.test(tokens[at + 1] ?? '');
    if (isRequired) run.push(token);
    else run = [];
    if (run.length > longest[longest.length - 1].length) longest[longest.length - 1] = run;
  }
  if (longest.some(({ length }) => length < LEAST_CHARACTERS)) return undefined;
  return new RegExp(longest.map((characters) => characters.join('')).join('|'), `${flags}g`);
}
