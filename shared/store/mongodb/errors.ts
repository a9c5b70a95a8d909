import { MongoAPIError, MongoServerError } from 'mongodb';
import { scrub, uriSecrets } from '../../platform/secrets.ts';
import { StoreError } from '../store.ts';

export const CODES = {
  badValue: 2,
  unauthorized: 13,
  authenticationFailed: 18,
  namespaceExists: 48,
  commandNotFound: 59,
  commandNotSupported: 115,
  cappedPositionLost: 136,
  notImplemented: 238,
  /** Amazon DocumentDB's own. */
  featureNotSupported: 303,
  duplicateKey: 11_000,
  outOfDiskSpace: 14_031,
};

export const hasCode = (error: unknown, ...codes: number[]): boolean =>
  error instanceof MongoServerError && codes.includes(Number(error.code));

export const unsuitableServer = (evidence: string): StoreError =>
  new StoreError(
    'unsuitable',
    `The database lacks capped collections with tailable cursors (${evidence}). Bind a real MongoDB server, such as ` +
      'MongoDB Atlas: Amazon DocumentDB, Azure Cosmos DB and FerretDB do not have them.',
  );

export const unknownOutcome = (id: string): StoreError =>
  new StoreError('unavailable', `MongoDB did not confirm a change to ${id}, which has changed since. Try again.`);

/** Whatever is not known to be lasting counts as `unavailable`. The driver's error is not kept: it may quote the URI. */
export function explain(error: unknown, uri: string): StoreError {
  if (error instanceof StoreError) return error;
  const said = scrub((error as Error).message, uriSecrets(uri));
  // Atlas has one code for all its refusals, so those are told apart by their text.
  if (hasCode(error, CODES.outOfDiskSpace) || /space quota|quota exceeded|no space left/i.test(said)) {
    return new StoreError('full', `MongoDB is full (${said}). Move to a larger plan, or delete jobs: smelt delete ID`);
  }
  if (hasCode(error, CODES.unauthorized, CODES.authenticationFailed) || /bad auth|not allowed to do/i.test(said)) {
    const remedy = "Check the URI's user, password and authSource, and give that user the readWrite role";
    return new StoreError('unsuitable', `MongoDB refused the credentials (${said}). ${remedy}.`);
  }
  if (
    hasCode(error, CODES.commandNotFound, CODES.commandNotSupported, CODES.notImplemented, CODES.featureNotSupported)
  ) {
    return unsuitableServer(said);
  }
  if (error instanceof MongoAPIError && /wire version/.test(said)) {
    return new StoreError('unsuitable', `The MongoDB server is too old (${said}). Upgrade it, or bind another.`);
  }
  return new StoreError('unavailable', `MongoDB is not available (${said}). Check that it is running and reachable.`);
}
