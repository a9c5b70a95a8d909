import {
  MongoBulkWriteError,
  MongoCompatibilityError,
  MongoInvalidArgumentError,
  MongoMissingCredentialsError,
  MongoMissingDependencyError,
  MongoParseError,
  MongoServerError,
  MongoServerSelectionError,
  ServerType,
} from 'mongodb';
import { certificateFault } from '../../platform/certificates.ts';
import { scrub, uriSecrets } from '../../platform/secrets.ts';
import { StoreError } from '../store.ts';

/** The oldest that the driver will talk to. */
const OLDEST_SERVER = '4.4';

export const CODES = {
  badValue: 2,
  unauthorized: 13,
  authenticationFailed: 18,
  namespaceNotFound: 26,
  namespaceExists: 48,
  timeLimit: 50,
  commandNotFound: 59,
  invalidOptions: 72,
  invalidNamespace: 73,
  commandNotSupported: 115,
  cappedPositionLost: 136,
  notImplemented: 238,
  snapshotTooOld: 239,
  snapshotUnavailable: 246,
  staleChunkHistory: 250,
  changeStreamFatal: 280,
  changeStreamHistoryLost: 286,
  /** Amazon DocumentDB's own. */
  featureNotSupported: 303,
  mechanismUnavailable: 334,
  duplicateKey: 11_000,
  outOfDiskSpace: 14_031,
};

export const hasCode = (error: unknown, ...codes: number[]): boolean =>
  error instanceof MongoServerError && codes.includes(Number(error.code));

/** The indexes of the writes of an unordered batch that met a taken id. Throws `error` if anything else went wrong. */
export function duplicatesIn(error: unknown): number[] {
  if (!(error instanceof MongoBulkWriteError) || !hasCode(error, CODES.duplicateKey)) throw error;
  const refused = error.result.getWriteErrors();
  if (error.result.getWriteConcernError() || refused.some(({ code }) => code !== CODES.duplicateKey)) throw error;
  return refused.map(({ index }) => index);
}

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
  for (const cause of causesOf(error)) {
    const fault = setupFault(cause, scrub(cause.message, uriSecrets(uri)));
    if (fault) return new StoreError('unsuitable', fault);
  }
  return new StoreError('unavailable', `MongoDB is not available (${said}). Check that it is running and reachable.`);
}

/**
 * When the driver finds no server to use, it reports a timeout, and keeps the reason with each server. Those reasons
 * count only if no server answers: otherwise one faulty member would make an election look like a lasting error.
 */
function causesOf(error: unknown): Error[] {
  const servers = error instanceof MongoServerSelectionError ? [...(error.reason?.servers.values() ?? [])] : [];
  const noneAnswers = servers.every(({ type }) => type === ServerType.Unknown);
  return [error as Error, ...(noneAnswers ? servers.flatMap((server) => server.error ?? []) : [])];
}

/** The driver's errors for what it cannot do with the options that it was given. */
const OPTION_ERRORS = [
  MongoCompatibilityError,
  MongoInvalidArgumentError,
  MongoMissingCredentialsError,
  MongoMissingDependencyError,
  MongoParseError,
];

/** The fault and its remedy, if `error` shows that the binding cannot work until somebody changes it or the server. */
function setupFault(error: Error, said: string): string | undefined {
  const certificate = certificateFault(error);
  if (certificate === 'untrusted') {
    return (
      `MongoDB's certificate is not trusted (${said}). Add its authority's certificate, as PEM, to the service's ` +
      'credentials under "ca". For a sandbox, set NODE_EXTRA_CA_CERTS to a file that holds it.'
    );
  }
  if (certificate === 'invalid') {
    return `MongoDB's certificate is not valid (${said}). Renew it, or use a host name that it is for in the URI.`;
  }
  if (error instanceof MongoCompatibilityError && /maximum wire version/.test(said)) {
    return `The MongoDB server is too old. Smelt needs MongoDB ${OLDEST_SERVER} or later: upgrade it, or bind another.`;
  }
  // The driver forgets each server that is not of the kind that the URI names, and never asks it again.
  if (error instanceof MongoServerSelectionError && error.reason?.servers.size === 0) {
    return "No server in the MongoDB URI belongs to the replica set that it names. Correct the URI's hosts or replicaSet.";
  }
  if (
    OPTION_ERRORS.some((kind) => error instanceof kind) ||
    hasCode(error, CODES.invalidNamespace, CODES.mechanismUnavailable) ||
    // Options such as tlsCAFile name a file.
    (error as NodeJS.ErrnoException).syscall === 'open'
  ) {
    return `Smelt cannot use the MongoDB URI as it is (${said}). Correct or remove that part of the URI.`;
  }
  return undefined;
}
