// Sizes and durations as people write them. Pages use this too, so it imports nothing.

const SIZE_UNITS = ['B', 'KB', 'MB', 'GB', 'TB'];

export const SIZE_HINT = 'a size such as 500, 64K, 4M or 1.5GB';

/** Units are powers of 1024 in any spelling (`K`, `kb`, `KiB`), as on Cloud Foundry. A bare number is bytes. */
export function parseSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(?:i?b)?|b)?$/i.exec(text.trim());
  if (!match) return undefined;
  const [, amount, unit] = match;
  const bytes = unit ? Math.floor(Number(amount) * 1024 ** ('kmgt'.indexOf(unit.toLowerCase()) + 1)) : Number(amount);
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

/** Rounded for reading: `512 B`, `1.5 MB`, `256 MB`. */
export function formatSize(bytes: number): string {
  let amount = bytes;
  let unit = 0;
  for (; Math.round(amount) >= 1024 && unit < SIZE_UNITS.length - 1; unit++) amount /= 1024;
  return `${Number(amount.toFixed(unit > 0 && amount < 100 ? 1 : 0))} ${SIZE_UNITS[unit]}`;
}

const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const DURATION_PART = /(\d+(?:\.\d+)?) ?(ms|[dhms]) ?/g;

export const DURATION_HINT =
  'a duration such as 250ms, 30s, 5m, 1h30m or 7d (m is minutes, and there is no unit for months)';

/** In milliseconds. Only zero may go without a unit. `1M` is refused, since it is often meant as a month. */
export function parseDuration(text: string): number | undefined {
  const written = text.trim().toLowerCase();
  if (written === '0') return 0;
  if (/^[^hH]*M(?![sS])/.test(text)) return undefined;
  if (written === '' || written.replace(DURATION_PART, '') !== '') return undefined;
  let ms = 0;
  for (const [, amount, unit] of written.matchAll(DURATION_PART)) ms += Number(amount) * UNIT_MS[unit];
  return Number.isSafeInteger(Math.round(ms)) ? Math.round(ms) : undefined;
}

/** Rounded for reading: `250ms`, `1.5s`, `2m 5s`, `3d`. */
export function formatDuration(ms: number): string {
  if (Math.round(ms) < 1000) return `${Math.round(ms)}ms`;
  const seconds = Number((ms / 1000).toFixed(1));
  if (seconds < 60) return `${seconds}s`;
  const whole = Math.round(seconds) * 1000;
  const units = Object.keys(UNIT_MS);
  const [large, small] = units.slice(units.findIndex((unit) => whole >= UNIT_MS[unit]));
  const rest = Math.floor((whole % UNIT_MS[large]) / UNIT_MS[small]);
  return `${Math.floor(whole / UNIT_MS[large])}${large}${rest > 0 ? ` ${rest}${small}` : ''}`;
}
