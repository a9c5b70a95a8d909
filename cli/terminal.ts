/** Control characters, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string): string =>
  ({ '\n': '\\n', '\r': '\\r', '\t': '\\t' })[character] ??
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Text on one line, with nothing that a terminal would act on. */
export const safeLine = (text: string): string => text.replace(UNSAFE, escaped);

/** The same for text that keeps its lines and tabs. */
export const safeText = (text: string): string =>
  text.replace(UNSAFE, (character) => (character === '\n' || character === '\t' ? character : escaped(character)));

/** Writes a line of the command's answer to standard output. */
export function print(text: string): void {
  process.stdout.write(`${safeText(text)}\n`);
}

/** Writes a line about the command's work to standard error. */
export function note(text: string): void {
  process.stderr.write(`${safeText(text)}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** `2,000`. By hand, because loading Intl takes longer than a small job does. */
export const grouped = (count: number): string => `${count}`.replace(/\B(?=(\d{3})+$)/g, ',');

export const counted = (count: number, noun: string): string => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
