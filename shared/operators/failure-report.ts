import {
  AdjustableInputError,
  atPlace,
  BadRecord,
  type Failure,
  InputError,
  JobFailed,
  type Place,
  storeFailure,
} from '../model/failure.ts';
import { tooManyBad } from '../model/task-stats.ts';
import { messageOf } from '../platform/errors.ts';
import { StoreError } from '../store/store.ts';

/** Keeps a record short enough to show, and to store in the ledger. */
export const excerpt = (text: string, length = 300): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;

export interface FailureContext {
  step?: string;
  place?: Place;
  stack?: string;
}

/** Puts whatever a task threw into words. */
export function failureOf(error: unknown, { step, place, stack }: FailureContext): Failure {
  if (error instanceof JobFailed) return error.failure;
  if (error instanceof StoreError) return storeFailure(error);
  const message = excerpt(messageOf(error), 2000);
  if (error instanceof InputError) {
    return { kind: 'input', message, step, place: error.place, adjustable: error instanceof AdjustableInputError };
  }
  if (error instanceof BadRecord) return { ...tooManyBad(message, place ?? { file: '' }, 0), step };
  return {
    kind: 'code',
    message: atPlace(place, step ? `step ${step} threw: ${message}` : message),
    step,
    place,
    stack,
  };
}
