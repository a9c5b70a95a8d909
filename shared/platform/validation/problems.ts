/** The way to a value inside a blueprint, as in `['topics', 'text', 'consumers', 0]`. */
export type Path = readonly (string | number)[];

export interface Problem {
  /** Stands alone: what is wrong, then what to do. */
  message: string;
  path?: Path;
  /** `file:line`, where the blueprint came from a file. */
  place?: string;
}

/** Everything that is wrong with a blueprint. The message has one problem to a line. */
export class BlueprintError extends Error {
  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(({ place, message }) => (place ? `${place}: ${message}` : message)).join('\n'));
  }
}

/** Everything that is wrong with the parameters given for a job. */
export class ParamError extends BlueprintError {}

export function refuse(message: string, place?: string): never {
  throw new BlueprintError([{ message, place }]);
}

export function assertNoProblems(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new BlueprintError(problems);
}

/** Quotes a user's value for a message: on one line, with no control character, and cut if it is long. */
export function quote(value: unknown): string {
  const text = typeof value === 'string' ? value : String(JSON.stringify(value));
  const shown = text.length > 80 ? `${text.slice(0, 80)}…` : text;
  return `"${shown.replace(/\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`)}"`;
}
