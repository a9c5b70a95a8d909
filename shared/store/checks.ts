// The port's limits and errors, so that both adapters refuse the same things in the same words.
import { createCipheriv } from 'node:crypto';
import { MAX_BLOB_BYTES, RecordTooLarge, StoreError } from './store.ts';

export const MAX_ID_BYTES = 500;
const MAX_VALUE_BYTES = 8 << 20;

/** Both adapters keep a value as JSON text, in which any key and any lone surrogate survives. */
export function recordJson(id: string, value: unknown): string {
  if (Buffer.byteLength(id) > MAX_ID_BYTES)
    throw new RangeError(`A record's id may have at most ${MAX_ID_BYTES} bytes.`);
  const json = JSON.stringify(value);
  if (Buffer.byteLength(json) > MAX_VALUE_BYTES) throw new RecordTooLarge(`Record ${id} would be larger than 8 MB.`);
  return json;
}

export function checkBlobName(name: string): void {
  if (!/^[\w-]+(\/[\w-]+)*$/.test(name)) throw new RangeError(`${JSON.stringify(name)} is not a valid blob name.`);
}

const ZERO_KEY = Buffer.alloc(16);
const ZERO_NONCE = Buffer.alloc(12);

/** 32 bits of GMAC, with no secret. Processors have instructions for it, and on Arm it takes half the time of CRC-32. */
export function checksumOf(bytes: Uint8Array): number {
  const gmac = createCipheriv('aes-128-gcm', ZERO_KEY, ZERO_NONCE).setAAD(bytes);
  gmac.final();
  return gmac.getAuthTag().readUInt32LE();
}

/** Checks a blob that is about to be written, and returns its checksum. */
export function sealBlob(name: string, bytes: Uint8Array): number {
  checkBlobName(name);
  if (bytes.length > MAX_BLOB_BYTES) throw new RangeError(`Blob ${name} has more than ${MAX_BLOB_BYTES} bytes.`);
  return checksumOf(bytes);
}

export const missingBlob = (name: string): StoreError =>
  new StoreError('missing', `Blob ${name} is not in the store. If its job was not deleted, run the job again.`);

export const damagedBlob = (name: string): StoreError =>
  new StoreError('damaged', `Blob ${name} is not as it was written. Check the store's disk, and run the job again.`);
