// Which objects a place stands for.
import { runInNewContext } from 'node:vm';
import picomatch from 'picomatch';
import { InputError } from '../../model/failure.ts';
import type { BucketPlace } from '../../model/place.ts';
import { BUCKET_FOLDER } from '../../store/in-bucket.ts';
import type { ObjectVersion, S3Client } from '../../store/s3/client.ts';
import { ignoreMissing } from '../../store/s3/errors.ts';
import { objectName } from './object-list.ts';

const WILDCARD = /[*?[{]/;
const GLOB_OPTIONS = { nonegate: true, noextglob: true, windows: false };
/** A glob with many wildcards can take for ever to match, and web must stay free for others. */
const MATCH_LIMIT_MS = 2000;

/** Whether a place stands for everything below a prefix, as a folder does. */
const isPrefix = ({ key }: BucketPlace): boolean => key === '' || key.endsWith('/');

/** Whether the key names one object, and no more. */
export const isOneKey = (place: BucketPlace): boolean => !isPrefix(place) && !WILDCARD.test(place.key);

/** Those of the keys that a place stands for, if they exist. A key with no wildcard may also be a folder. */
export function keysIn(place: BucketPlace, keys: string[]): string[] {
  const { key, name } = place;
  const folder = isPrefix(place) ? key : `${key}/`;
  // Parentheses and bars stand for themselves in a file's glob, so they do here.
  const glob = WILDCARD.test(key) ? picomatch(key.replace(/[()|]/g, '\\$&'), GLOB_OPTIONS) : undefined;
  const matches = (each: string): boolean => each === key || each.startsWith(folder) || glob?.(each) === true;
  try {
    return runInNewContext('keys.filter(matches)', { keys, matches }, { timeout: MATCH_LIMIT_MS });
  } catch {
    throw new InputError(`The pattern ${name} takes too long to match. Write it with fewer wildcards.`);
  }
}

export interface FoundObject extends ObjectVersion {
  /** True if it lies below a prefix, so that it is skipped if it is clutter. */
  found?: boolean;
}

/** The objects of a place, in the byte order of their keys. Throws if there is none, or if the first cannot be read. */
export async function* findObjects(client: S3Client, place: BucketPlace): AsyncGenerator<FoundObject> {
  const { key, name } = place;
  // One object can be read by whoever may not list the bucket.
  const named = isOneKey(place) && (await client.call({ method: 'HEAD', key }).catch(ignoreMissing));
  if (named) return yield { key, size: Number(named['content-length']), etag: `${named.etag}` };

  const prefix = isOneKey(place) ? `${key}/` : key.split(WILDCARD)[0];
  let count = 0;
  for await (const { objects } of client.list(prefix)) {
    // A key that ends in a slash only marks a folder.
    const listed = objects.map((each) => each.key).filter((each) => !each.endsWith('/') && !isOwnKey(each));
    const wanted = new Set(keysIn(place, listed));
    for (const object of objects.filter((each) => wanted.has(each.key))) {
      if (count++ === 0) await client.call({ method: 'HEAD', key: object.key });
      yield { ...object, found: !WILDCARD.test(key) || undefined };
    }
  }
  if (count > 0) return;
  const lack = isOneKey(place) ? `There is no object ${objectName(place, key)}` : `No object matches ${name}`;
  throw new InputError(`${lack}. Check the ${WILDCARD.test(key) ? 'pattern' : 'key'}.`);
}

/** Whether a key lies where a store keeps its blobs. */
export const isOwnKey = (key: string): boolean => key.startsWith(`${BUCKET_FOLDER}/`);
