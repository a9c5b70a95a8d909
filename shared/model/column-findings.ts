import type { Failure } from './failure.ts';

/** A number like 1.234 that was taken for a fraction, or one like 2,5 that can only have a decimal comma. */
export type MarkEvidence = 'assumedPoint' | 'comma';

/**
 * What tasks have seen of one column that a step reads. Some faults show only in the input as a whole, so tasks report
 * these and the leader decides. The verdict then cannot depend on the order of the rows, or on where tasks were cut.
 */
export interface ColumnFindings extends Partial<Record<MarkEvidence, string>> {
  step: string;
  name: string;
  /** Set if no record had the column. It lists some of the names that the records did have. */
  otherNames?: string[];
}

export const MOST_NAMES_LISTED = 40;

/** Gives one entry for each column of each step. */
export function mergeFindings(findings: readonly ColumnFindings[]): ColumnFindings[] {
  const merged = new Map<string, ColumnFindings>();
  for (const later of findings) {
    const id = JSON.stringify([later.step, later.name]);
    const earlier = merged.get(id) ?? later;
    const names = earlier.otherNames && later.otherNames && new Set([...earlier.otherNames, ...later.otherNames]);
    merged.set(id, { ...later, ...earlier, otherNames: names && [...names].slice(0, MOST_NAMES_LISTED) });
  }
  return [...merged.values()];
}

/**
 * Returns the failure that the findings show, if any. A column counts as missing only once `hasSeenAll` is true, since
 * any later record could have it.
 */
export function columnFailure(findings: readonly ColumnFindings[], hasSeenAll: () => boolean): Failure | undefined {
  for (const { step, name, assumedPoint, comma, otherNames } of mergeFindings(findings)) {
    let message: string | undefined;
    if (assumedPoint && comma) {
      message =
        `The column "${name}" holds "${comma}", which has a decimal comma, so the point in "${assumedPoint}" could be ` +
        'a decimal mark or a thousands separator. Set the parameter decimal to point or comma.';
    } else if (otherNames && hasSeenAll()) {
      const listed = otherNames.map((other) => `"${other}"`).join(', ') || 'none';
      message = `There is no column "${name}" in the records that reach the step ${step}. Their columns are ${listed}.`;
    }
    if (message) return { kind: 'input', step, message, adjustable: true };
  }
  return undefined;
}
