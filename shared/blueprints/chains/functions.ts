// The functions that users give to a chain's operations.
import type { Context } from '../../operators/step.ts';
import { refuse } from '../../platform/validation/problems.ts';

/** What a chain's functions can ask about the record that they are given. */
export type ChainContext = Pick<Context, 'file' | 'line' | 'count' | 'sideFiles' | 'sideFile'>;

export type From<T, Result> = (record: T, context: ChainContext) => Result;

export function assertFunctions(method: string, ...given: unknown[]): void {
  if (given.some((each) => typeof each !== 'function')) refuse(`${method}() needs a function of a record.`);
}
