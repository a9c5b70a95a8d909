// Seeded inputs, and their results worked out with none of Smelt's code.
import type { Dice } from './dice.ts';

/** Each result's rows in order, as `[key, value]`, or `[value]` for a row with no key. */
export type Results = Record<string, unknown[][]>;

function tally<Key>(keys: Key[]): [Key, number][] {
  const counts = new Map<Key, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts];
}

const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);

/** A few words are common and most are rare. Some have a letter of two bytes, for a cut to fall into. */
export function textLines(dice: Dice, count: number): string[] {
  const word = (): string =>
    dice
      .below(1 + dice.below(60_000))
      .toString(36)
      .replace('e', 'é');
  return Array.from({ length: count }, () => Array.from({ length: 12 }, word).join(' '));
}

export function wordResults(lines: string[]): Results {
  return { result: tally(lines.flatMap((line) => line.split(' '))).sort((a, b) => b[1] - a[1] || byKey(a, b)) };
}

export function paymentLines(dice: Dice, count: number): string[] {
  return Array.from({ length: count }, () => `a${dice.below(500)} ${dice.below(10_000) - 500}`);
}

export function paymentResults(lines: string[]): Results {
  const accounts = new Map<string, string[]>();
  for (const [account, amount] of lines.map((line) => line.split(' '))) {
    if (Number(amount) >= 0) accounts.set(account, [...(accounts.get(account) ?? []), amount]);
  }
  return {
    invalid: lines.filter((line) => Number(line.split(' ')[1]) < 0).map((line) => [line]),
    statements: [...accounts].sort(byKey).map(([account, amounts]) => [account, amounts.join(' ')]),
    lengths: tally([...accounts.values()].map(({ length }) => length)).sort(([a], [b]) => a - b),
  };
}
