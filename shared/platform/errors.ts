import { inspect } from 'node:util';

/** Words for whatever was thrown, which need not be an `Error`. */
export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : typeof error === 'string' ? error : inspect(error);
