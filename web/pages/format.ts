const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const SHORT = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const count = (value: number): string => WHOLE.format(value);

/** Past the whole numbers that a double holds exactly, the last digits would be made up. */
export function number(value: number): string {
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential(3);
  return (Math.abs(value) < 1 ? SHORT : ROUNDED).format(value);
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
