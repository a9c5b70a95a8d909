const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const SHORT = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const count = (value: number): string => WHOLE.format(value);

export const number = (value: number): string => (Math.abs(value) < 1 ? SHORT : ROUNDED).format(value);

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const share = (fraction: number): string =>
  fraction > 0 && fraction < 0.0001 ? '<0.01%' : `${(100 * fraction).toFixed(2)}%`;

/** Rounds down, so that 100% means done. */
export const percent = (fraction: number): string => `${Math.floor(100 * fraction)}%`;

export function bytes(value: number): string {
  const units = ['B', 'KB', 'MB', 'GB', 'TB'];
  const power = value < 1 ? 0 : Math.min(Math.floor(Math.log2(value) / 10), units.length - 1);
  const scaled = value / 1024 ** power;
  return `${(scaled < 100 ? SHORT : WHOLE).format(scaled)} ${units[power]}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60_000) return `${Math.round(ms / 100) / 10} s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
