import { toText } from '../../columns/text.ts';
import { Decimal, type Value } from '../../model/data.ts';

/** How well a row matches a search. The best sorts first. */
export const Match = { exact: 0, partial: 1, none: 2 } as const;

const TYPED_NUMBER = /^-?(?=\.?\d)[\d,]*(?:\.(\d{0,20}))?$/;
const ASCII = /^[\0-\x7f]*$/;

export const isFigure = (value: Value): value is number | bigint | Decimal =>
  typeof value === 'number' || typeof value === 'bigint' || value instanceof Decimal;

/** Capitals, since they do not depend on their place in a word, and since both Turkish i's have I. */
const folded = (text: string): string =>
  ASCII.test(text)
    ? text.toUpperCase()
    : text
        .normalize('NFKC')
        .toUpperCase()
        .replace(/İ|I\u0307/g, 'I');

const compare = (text: string, sought: string): number =>
  text === sought ? Match.exact : text.includes(sought) ? Match.partial : Match.none;

/** A page groups a figure's digits, and pads or rounds its decimals, so it is sought with as many decimals as were typed. */
function figureMatcher(typed: string): ((numeral: string) => number) | undefined {
  const [isNumber, fraction = ''] = TYPED_NUMBER.exec(typed) ?? [];
  if (!isNumber) return undefined;
  const digits = typed.replaceAll(',', '');
  const places = { minimumFractionDigits: fraction.length, maximumFractionDigits: fraction.length };
  const rounded = new Intl.NumberFormat('en', { ...places, useGrouping: false });
  return (numeral) =>
    Math.min(compare(numeral, digits), fraction ? compare(rounded.format(numeral as `${number}`), digits) : Match.none);
}

/** Gives the test of a row's cells for text that someone has typed. The best of its cells counts. */
export function matcherFor(search: string): (cells: Value[]) => number {
  const sought = folded(search.trim());
  const matchFigure = figureMatcher(sought);
  const mayBeExponent = /^[-+\d.E]+$/.test(sought);
  const matchCell = (cell: Value): number => {
    if (!isFigure(cell)) return compare(folded(toText(cell)), sought);
    return matchFigure?.(String(cell)) ?? (mayBeExponent ? compare(folded(String(cell)), sought) : Match.none);
  };
  return (cells) => cells.reduce((best: number, cell) => Math.min(best, matchCell(cell)), Match.none);
}
