import damerauLevenshtein from 'damerau-levenshtein';

const MOST_LISTED = 20;

/** The sentence that follows "There is no X": the name that was probably meant, or else the choices. */
export function suggest(name: string, choices: Iterable<string>): string {
  const all = [...choices];
  const nearest = closest(name, all);
  if (nearest !== undefined) return `Did you mean "${nearest}"?`;
  if (all.length === 0) return 'There are none to choose from.';
  return `Choose from: ${all.slice(0, MOST_LISTED).join(', ')}${all.length > MOST_LISTED ? ', …' : '.'}`;
}

/** The choice nearest to `name`, if it is near enough to be a typing mistake. */
export function closest(name: string, choices: Iterable<string>): string | undefined {
  let best: string | undefined;
  let fewestEdits = Math.min(4, Math.max(1, Math.floor(name.length / 3))) + 1;
  for (const choice of choices) {
    if (Math.abs(choice.length - name.length) >= fewestEdits) continue;
    const edits = damerauLevenshtein(name.toLowerCase(), choice.toLowerCase()).steps;
    if (edits < fewestEdits) [best, fewestEdits] = [choice, edits];
  }
  return best;
}
