import type { StoreError } from '../store/store.ts';

/** Where a record came from. */
export interface Place {
  file: string;
  line?: number;
  /** The record, or the start of a long one. */
  text?: string;
}

/** Why an attempt, or a job, failed. */
export interface Failure {
  /**
   * `input` can never succeed. `code` is a throw or an exit in a blueprint, `hang` and `memory` are its limits.
   * `crowded` ran out of memory beside other tasks, so it may be blameless. `lost` is a worker that went away.
   * `store` is an outage, and `full` a store with no room. `changed` is a file that was being read in place.
   */
  kind: 'input' | 'code' | 'hang' | 'memory' | 'crowded' | 'lost' | 'store' | 'full' | 'changed';
  /** A complete message: the cause, with its place as `file:line`, and then the remedy. */
  message: string;
  step?: string;
  place?: Place;
  stack?: string;
  /** Other options could get the same input through, so the rest of an upload is still taken for a rerun. */
  adjustable?: boolean;
  /** Values of parameters, by name, that the message advises for a rerun. */
  advisedParams?: Record<string, string>;
}

export const storeFailure = ({ reason, message }: Pick<StoreError, 'reason' | 'message'>): Failure => ({
  kind: reason === 'full' || reason === 'changed' ? reason : 'store',
  message,
});

/** Input that the job cannot use. The message names the file, the cause and the remedy. */
export class InputError extends Error {
  constructor(
    message: string,
    readonly place?: Place,
  ) {
    super(message);
  }
}

/** Input that the job could use with other parameters. */
export class AdjustableInputError extends InputError {}

/** One record that cannot be used, which `--skip-bad` may pass over. The engine adds the place to the message. */
export class BadRecord extends Error {}

/** Puts `file:line` before a message, and the record after it. */
export function atPlace(place: Place | undefined, message: string): string {
  const where = place?.file ? `${place.file}${place.line ? `:${place.line}` : ''}: ` : '';
  return `${where}${message}${place?.text ? `\n  ${place.text}` : ''}`;
}

/** Carries a failure that is already in words. */
export class JobFailed extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}
