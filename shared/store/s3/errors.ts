import type { S3Binding } from '../../platform/binding.ts';
import { certificateFault } from '../../platform/certificates.ts';
import { StoreError } from '../store.ts';

/** An answer that is no success. Status 0 means that the request could not even be addressed. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    /** S3's own name for the error. The answer to a HEAD request has none. */
    readonly code: string,
    readonly region?: string,
  ) {
    super(code);
  }
}

/**
 * A request that has failed for good. Its reason is `missing` if the key is not there, and `changed` if an object or a
 * part is not the version that the request asked for.
 */
export class S3Error extends StoreError {}

const PASSING_STATUS = [408, 429, 500, 502, 503, 504];
const PASSING_CODE = /^(RequestTimeout|IncompleteBody|ConditionalRequestConflict|OperationAborted)$/;
const BAD_CREDENTIALS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken(Id)?)$/;

const networkCode = (error: unknown): string | undefined =>
  error instanceof Refusal ? undefined : (error as NodeJS.ErrnoException).code;

/** Whether trying again may help. */
export function isPassing(error: unknown): boolean {
  if (error instanceof Refusal) return PASSING_STATUS.includes(error.status) || PASSING_CODE.test(error.code);
  return /^(E(?!RR_|PROTO$)|ERR_STREAM_PREMATURE_CLOSE)/.test(networkCode(error) ?? '');
}

/** The server's own message is never quoted, because it may hold the key's id or the signed request. */
export function explain(error: unknown, binding: S3Binding, request: { method: string; key?: string }): unknown {
  const { bucket, accessKeyId } = binding;
  const subject = `the bucket ${bucket}`;
  const network = networkCode(error);
  if (certificateFault(error)) {
    const remedy = 'Check the endpoint. If a private authority signed it, name that in NODE_EXTRA_CA_CERTS';
    return new S3Error('unsuitable', `The server of ${subject} has a bad certificate (${network}). ${remedy}.`);
  }
  if (network) {
    const remedy = 'Check its endpoint, and that the apps may reach it';
    return new S3Error('unavailable', `There is no answer from the server of ${subject} (${network}). ${remedy}.`);
  }
  if (!(error instanceof Refusal)) return error;

  const { status, code } = error;
  const { method, key } = request;
  const object = key ? `${key} in ${subject}` : subject;
  const answer = code || `status ${status}`;
  if (status === 0) return new S3Error('unsuitable', `Cannot reach ${subject}: ${code}. Correct it.`);
  if (code === 'NoSuchBucket') return new S3Error('unsuitable', `There is no bucket ${bucket}. Check its name.`);
  if (status === 404 && key) return new S3Error('missing', `There is no ${object}.`);
  if (status === 412 || status === 416 || code === 'InvalidPart')
    return new S3Error('changed', `The object ${object} has changed.`);
  if (status === 507 || /Quota|StorageFull/.test(code)) {
    return new S3Error('full', `There is no room in ${subject} (${answer}). Free some, or raise its quota.`);
  }
  if (isPassing(error)) {
    return new S3Error('unavailable', `The server of ${subject} keeps failing (${answer}). Try again later.`);
  }
  if (BAD_CREDENTIALS.test(code)) {
    return new S3Error('unsuitable', `The credentials for ${subject} were refused (${code}). Check the keys.`);
  }
  if (code === 'InvalidObjectState') {
    return new S3Error('unsuitable', `The object ${object} is archived. Restore it, or leave it out.`);
  }
  if (status === 401 || status === 403) {
    const verb = method !== 'GET' && method !== 'HEAD' ? 'write' : key ? 'read' : 'list';
    const remedy = accessKeyId ? 'Check the keys, and what they may do' : 'No keys were given for it';
    return new S3Error('unsuitable', `There is no permission to ${verb} ${object} (${answer}). ${remedy}.`);
  }
  return new S3Error('unsuitable', `A request for ${object} got ${answer}. Check the endpoint and the region.`);
}

/** For `catch`, where a key that is not there is no failure. */
export function ignoreMissing(error: unknown): undefined {
  if (!(error instanceof S3Error && error.reason === 'missing')) throw error;
}
