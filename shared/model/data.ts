/** Keys sort by kind (null, numbers, strings, tuples), then by value, code point or element. */
export type Key = string | number | null | readonly Key[];

/** An exact decimal number that a double cannot hold. JSON and CSV show it as a bare number. */
export class Decimal {
  constructor(readonly text: string) {
    if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(text)) throw new RangeError(`${text} is not a decimal number.`);
  }

  toString(): string {
    return this.text;
  }
}

export type Value =
  | string
  | number
  | boolean
  | null
  | bigint
  | Uint8Array
  | Decimal
  | readonly Value[]
  | { readonly [name: string]: Value | undefined };

export interface Row<K = Key, V = Value> {
  key: K;
  value: V;
}

/** Names something that is not data, for a message. */
export function describe(thing: unknown): string {
  if (thing === undefined || typeof thing === 'number') return String(thing);
  if (typeof thing !== 'object' || thing === null) return `a ${typeof thing}`;
  const name = thing.constructor?.name ?? 'Object';
  return name === 'Object' ? 'an object' : `an instance of ${name}`;
}
