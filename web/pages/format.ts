const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const SHORT = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const count = (value: number): string => WHOLE.format(value);

/** Past the whole numbers that a double holds exactly, the last digits would be made up. */
export function number(value: number): string {
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential(3);
  return (Math.abs(value) < 1 ? SHORT : ROUNDED).format(value);
}

/** Money and most measurements have no more decimal places than this. A column with more holds quotients, such as means. */
const EXACT_PLACES = 6;
/** Past this, or below its inverse, a number reads better with its exponent. */
const LARGEST_PLAIN = 1e21;

export function placesOf(numeral: string): number {
  const [, fraction = '', exponent = 0] = /(?:\.(\d*))?(?:e([-+]?\d+))?$/i.exec(numeral) ?? [];
  return Math.max(0, fraction.length - Number(exponent));
}

/**
 * Gives the format for a column of numerals, which a table and its chart share. No whole digit is lost, and all have the
 * same decimal places so that they line up. Only quotients are rounded, and never to fewer than three digits.
 */
export function figureFormat(numerals: string[], useGrouping = true): (numeral: string) => string {
  const most = numerals.reduce((places, numeral) => Math.max(places, placesOf(numeral)), 0);
  const places = most > EXACT_PLACES ? 2 : most;
  const fixed = new Intl.NumberFormat('en', {
    minimumFractionDigits: places,
    maximumFractionDigits: places,
    useGrouping,
  });
  return (numeral) => {
    const size = Math.abs(Number(numeral));
    if (!(size < LARGEST_PLAIN)) return numeral;
    if (size > 0 && size < 1 / LARGEST_PLAIN) return Number(numeral).toExponential(2);
    // `Intl` formats a numeral that it is given as text exactly, however many digits it has.
    return (size < 1 && placesOf(numeral) > places ? SHORT : fixed).format(numeral as `${number}`);
  };
}

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const share = (fraction: number): string =>
  fraction > 0 && fraction < 0.0001 ? '<0.01%' : `${(100 * fraction).toFixed(2)}%`;

/** Rounds down, so that 100% means done. */
export const percent = (fraction: number): string => `${Math.floor(100 * fraction)}%`;

export function shorten(text: string, length: number): string {
  const characters = [...text.slice(0, 2 * length + 2)];
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : text;
}

/** Names a list by its first item. */
export const andMore = (first: string, length: number): string =>
  length > 1 ? `${first} and ${count(length - 1)} more` : first;
