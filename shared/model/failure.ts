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
   * `input` is bad input, which no retry can fix. `code` is a throw or an exit in a blueprint. `hang` and `memory` mean
   * that a task passed its time or memory limit. `crowded` means that memory ran out while other tasks shared the
   * worker, so this one may not be the cause. `lost` means that the worker went away. `store` is an outage, and `full`
   * is a store with no room. `changed` means that a file changed while it was being read in place.
   */
  kind: 'input' | 'code' | 'hang' | 'memory' | 'crowded' | 'lost' | 'store' | 'full' | 'changed';
  /** A complete message: the cause, with its place as `file:line`, and then the remedy. */
  message: string;
  /** Set if the cause lies in an earlier job, on whose result this one depends. */
  job?: string;
  step?: string;
  place?: Place;
  stack?: string;
  /**
   * True if the same input could succeed with other options. The rest of the upload is then still stored, for a rerun.
   */
  adjustable?: boolean;
  /** Values of parameters, by name, that the message advises for a rerun. */
  advisedParams?: Record<string, string>;
  /**
   * Set if the failure does not count, and nobody is told of it. The task runs again once lines are `counted`, since it
   * guessed where to start, or once all the input is `uploaded`.
   */
  retryWhen?: 'counted' | 'uploaded';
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

/** An error that carries a complete `Failure`, with its message for the user. */
export class JobFailed extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}
