const MOST_LISTED = 20;

/** The sentence that follows "There is no X": the name that was probably meant, or else the choices. */
export function suggest(name: string, choices: Iterable<string>): string {
  const all = [...choices];
  const nearest = closest(name, all);
  if (nearest !== undefined) return `Did you mean "${nearest}"?`;
  if (all.length === 0) return 'There are none to choose from.';
  return `Choose from: ${all.slice(0, MOST_LISTED).join(', ')}${all.length > MOST_LISTED ? ', …' : '.'}`;
}

/** The choice nearest to `name`, if it is near enough to be a slip. */
export function closest(name: string, choices: Iterable<string>): string | undefined {
  let best: string | undefined;
  let fewestEdits = Math.min(4, Math.max(1, Math.floor(name.length / 3))) + 1;
  for (const choice of choices) {
    if (Math.abs(choice.length - name.length) >= fewestEdits) continue;
    const edits = editsBetween(name.toLowerCase(), choice.toLowerCase());
    if (edits < fewestEdits) [best, fewestEdits] = [choice, edits];
  }
  return best;
}

/** Counts insertions, deletions, substitutions and swaps of neighbours. */
function editsBetween(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(rows[i - 1][j] + 1, row[j - 1] + 1, rows[i - 1][j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
      if (i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]) {
        row[j] = Math.min(row[j], rows[i - 2][j - 2] + 1);
      }
    }
    rows.push(row);
  }
  return rows[a.length][b.length];
}
