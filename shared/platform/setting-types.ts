import { DURATION_HINT, formatDuration, formatSize, parseDuration, parseSize, SIZE_HINT } from './units.ts';

/** How a setting is written. */
export interface SettingType<Value> {
  name: string;
  /** Completes "It must be …". */
  expected: string;
  /** `undefined` if the text is not valid. */
  parse(text: string): Value | undefined;
}

const within = (value: number | undefined, least: number, most = Infinity): number | undefined =>
  value !== undefined && value >= least && value <= most ? value : undefined;

export const text: SettingType<string> = { name: 'text', expected: 'text', parse: (written) => written };

export const oneOf = <const Choice extends string>(...choices: Choice[]): SettingType<Choice> => ({
  name: choices.join(', '),
  expected: `one of ${choices.join(', ')}`,
  parse: (written) => choices.find((choice) => choice === written.toLowerCase()),
});

export const integer = (least: number): SettingType<number> => ({
  name: 'integer',
  expected: `a whole number, at least ${least}`,
  parse: (written) => within(/^\d+$/.test(written) ? Number(written) : undefined, least, Number.MAX_SAFE_INTEGER),
});

/** The value is in bytes. */
export const size = (leastBytes: number): SettingType<number> => ({
  name: 'size',
  expected: `${SIZE_HINT}, at least ${formatSize(leastBytes)}`,
  parse: (written) => within(parseSize(written), leastBytes),
});

/** The value is in milliseconds. */
export const duration = (leastMs: number, mostMs?: number): SettingType<number> => ({
  name: 'duration',
  expected: `${DURATION_HINT}, at least ${formatDuration(leastMs)}${mostMs ? ` and at most ${formatDuration(mostMs)}` : ''}`,
  parse: (written) => within(parseDuration(written), leastMs, mostMs),
});

export const sizesByName: SettingType<Record<string, number>> = {
  name: 'name=size list',
  expected: 'a list of name=size, such as words=64M,sort=128M',
  parse(written) {
    const entries: [string, number][] = [];
    for (const item of written.split(',').filter((part) => part.trim())) {
      const [, name, amount = ''] = /^\s*([^=\s]+)\s*=(.*)$/.exec(item) ?? [];
      const bytes = parseSize(amount);
      if (bytes === undefined) return undefined;
      entries.push([name, bytes]);
    }
    return Object.fromEntries(entries);
  },
};
