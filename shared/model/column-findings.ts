import { atPlace, type Failure, type Place } from './failure.ts';

/** A number like 1.234 that was taken for a fraction, or one like 2.5 or 2,5 that leaves no doubt of its decimal mark. */
export type MarkEvidence = 'assumedPoint' | 'point' | 'comma';

const EVIDENCE: MarkEvidence[] = ['assumedPoint', 'point', 'comma'];

/**
 * What tasks have seen of one column that a step reads. Some faults show only in the input as a whole, so tasks report
 * these and the leader decides. The verdict then cannot depend on the order of the rows, or on where tasks were cut.
 */
export interface ColumnFindings extends Partial<Record<MarkEvidence, string>> {
  step: string;
  name: string;
  /** Set if no record had the column. It lists some of the names that the records did have. */
  otherNames?: string[];
  /** Where the numbers that are given as evidence stand. */
  places?: Partial<Record<MarkEvidence, Place>>;
  /** How many of its cells had no number. */
  missing?: number;
}

export const MOST_NAMES_LISTED = 40;

/** Gives one entry for each column of each step. */
export function mergeFindings(findings: readonly ColumnFindings[]): ColumnFindings[] {
  const merged = new Map<string, ColumnFindings>();
  for (const later of findings) {
    const id = JSON.stringify([later.step, later.name]);
    const earlier = merged.get(id);
    merged.set(id, earlier ? joined(earlier, later) : later);
  }
  return [...merged.values()];
}

/** Of each kind of evidence, the one on the lowest line is kept, so that the order of the tasks does not matter. */
function joined(a: ColumnFindings, b: ColumnFindings): ColumnFindings {
  const names = a.otherNames && b.otherNames && new Set([...a.otherNames, ...b.otherNames]);
  const both: ColumnFindings = {
    step: a.step,
    name: a.name,
    otherNames: names && [...names].slice(0, MOST_NAMES_LISTED),
    missing: (a.missing ?? 0) + (b.missing ?? 0) || undefined,
  };
  for (const kind of EVIDENCE) {
    const lineOf = ({ places }: ColumnFindings): number => places?.[kind]?.line ?? Number.MAX_SAFE_INTEGER;
    const [first] = [a, b].filter((each) => each[kind]).sort((one, other) => lineOf(one) - lineOf(other));
    if (first) Object.assign(both, { [kind]: first[kind], places: { ...both.places, [kind]: first.places?.[kind] } });
  }
  return both;
}

/**
 * Returns the failure that the findings show, if any. A column counts as missing only once `hasSeenAll` is true, since
 * any later record could have it.
 */
export function columnFailure(findings: readonly ColumnFindings[], hasSeenAll: () => boolean): Failure | undefined {
  for (const { step, name, assumedPoint, point, comma, places = {}, otherNames } of mergeFindings(findings)) {
    let message: string | undefined;
    if (comma && (assumedPoint || point)) {
      const { file, line } = places[point ? 'point' : 'assumedPoint'] ?? {};
      const other = `"${point ?? assumedPoint}"${file && line ? ` at ${file}:${line}` : ''}`;
      const conflict = point
        ? `and also ${other}, which has a decimal point. Mend one of them, and set the parameter decimal to the mark that stays`
        : `so the point in ${other} could be a decimal mark or a thousands separator. Set the parameter decimal to point or comma`;
      message = atPlace(places.comma, `The column "${name}" holds "${comma}", which has a decimal comma, ${conflict}.`);
    } else if (otherNames && hasSeenAll()) {
      const listed = otherNames.map((other) => `"${other}"`).join(', ') || 'none';
      message = `There is no column "${name}" in the records that reach the step ${step}. Their columns are ${listed}.`;
    }
    if (message) return { kind: 'input', step, message, adjustable: true };
  }
  return undefined;
}

/** `lineOf` gives the true number of a line that a task may have counted from a guess. */
export function withLines(findings: ColumnFindings, lineOf: (line: number) => number): ColumnFindings {
  const places = Object.entries(findings.places ?? {}).map(([kind, { file, line }]) => [
    kind,
    { file, line: line && lineOf(line) },
  ]);
  return places.length > 0 ? { ...findings, places: Object.fromEntries(places) } : findings;
}
