// A total is a row that stands apart from the others in shape, and whose figure is the sum of the rows above it: of all of
// them, or of those since an earlier total.
import {
  type Candidate,
  type Figures,
  type FoundTotals,
  MOST_ROWS_SUMMED,
  type Sums,
} from '../../model/table-findings.ts';

/** Figures that were rounded one by one may each be off by half a unit in their last place, up to this share of their total. */
const ROUNDING = 5e-4;
const FLOAT_ERROR = 1e-11;
const MOST_STARTS = 64;
/** A match is hardly chance once its terms and the total's significant digits are this many together. */
const CONVINCING = 5;

export const noSums = (columns: number): Sums => ({ sums: Array(columns).fill(0), terms: Array(columns).fill(0) });

export const addedSums = (a: Sums, b: Sums, sign = 1): Sums => ({
  sums: a.sums.map((sum, column) => sum + sign * b.sums[column]),
  terms: a.terms.map((terms, column) => terms + sign * b.terms[column]),
});

export const sumsOf = (figures: number[]): Sums => ({
  sums: figures,
  terms: figures.map((each) => Number(each !== 0)),
});

export function noTotals(columns: number): FoundTotals {
  return { all: noSums(columns), totals: noSums(columns), starts: [noSums(columns)], recent: [], since: 'top' };
}

/** A `weak` total could be a row of data that equals the sum by chance, as 1 + 2 often equals 3. */
type Verdict = 'data' | 'weak' | 'sure';

/** Judges a file's next candidate, and notes it in `found`. */
export function judge(found: FoundTotals, row: Candidate): Verdict {
  const { above, figures } = row;
  const mayBeTotal = row.standsApart || row.isLabelled || row.isPlain;
  const data = mayBeTotal ? addedSums(above, found.totals, -1) : above;
  const verdicts = (mayBeTotal ? found.starts : []).map((start) => match(row, addedSums(data, start, -1)));
  const start = verdicts.findIndex((each) => each !== 'data');
  let verdict = verdicts[start] ?? 'data';
  if (mayBeTotal && verdict !== 'sure' && isTotalAnyway(found, row)) verdict = 'sure';

  found.all = addedSums(above, sumsOf(figures));
  found.since = verdict === 'data' ? 'data' : 'total';
  if (verdict === 'data') found.recent = [...found.recent.slice(-1), figures];
  else {
    found.totals = addedSums(found.totals, sumsOf(figures));
    // The subtotals within this total can start no later one.
    const [top, ...kept] = start < 0 ? found.starts : found.starts.slice(0, start + 1);
    found.starts = [top, ...kept.slice(-MOST_STARTS), data];
  }
  return verdict;
}

function match({ figures, standsApart, isLabelled, isPlain }: Candidate, { sums, terms }: Sums): Verdict {
  let verdict: Verdict = 'data';
  for (const [column, figure] of figures.entries()) {
    const error = Math.abs(sums[column] - figure);
    if (figure === 0 || error > Math.abs(figure) * ROUNDING) continue;
    const [mantissa, exponent] = figure.toExponential().split('e');
    const digits = mantissa.replace(/\D/g, '').length;
    const unit = standsApart || isLabelled ? 10 ** Math.min(0, Number(exponent) - digits + 1) : 0;
    if (error > (unit * terms[column]) / 2 + Math.abs(figure) * FLOAT_ERROR) continue;
    const isConvincing = terms[column] > 1 && terms[column] + digits >= CONVINCING;
    if (isLabelled || (isConvincing && (standsApart || (isPlain && digits > 1)))) return 'sure';
    if (standsApart) verdict = 'weak';
  }
  return verdict;
}

/**
 * A total may not add up as this reckons it: rows may have been filtered out, or earlier totals missed, or a row of data
 * taken for one. A firm that is named Total is still data, since its figure is like the others.
 */
function isTotalAnyway({ recent }: FoundTotals, row: Candidate): boolean {
  const { figures, above, standsApart, isLabelled } = row;
  const outweighs = (figure: number, column: number): boolean =>
    figure !== 0 && Math.abs(figure) >= Math.abs(recent[0][column]) + Math.abs(recent[1][column]);
  if (isLabelled && (standsApart || (recent.length === 2 && figures.some(outweighs)))) return true;
  const halved = { sums: above.sums.map((sum) => sum / 2), terms: above.terms.map((terms) => terms >> 1) };
  return [above, halved].some((sums) => match(row, sums) === 'sure');
}

/**
 * The line of the total for which a whole file is refused. A weak one counts only as the last row with a figure,
 * and if it adds up several figures or the table's only row.
 */
export function firstTotalLine({ first, last, sums, isLimited }: Figures, rowCount: number): number | undefined {
  const found = noTotals(sums.length);
  // With no sums to go by, only a label can show a total.
  const candidates =
    isLimited && rowCount > MOST_ROWS_SUMMED
      ? last.map((row) => ({ ...row, above: noSums(sums.length) }))
      : [...first.filter(({ line }) => line < last[0]?.line), ...last];
  const rows = candidates.filter(({ figures }) => figures.some(Boolean));
  return rows.find((row) => {
    const verdict = judge(found, row);
    return (
      verdict === 'sure' ||
      (verdict === 'weak' && row === rows.at(-1) && (Math.max(...row.above.terms) > 1 || row === last[1]))
    );
  })?.line;
}
