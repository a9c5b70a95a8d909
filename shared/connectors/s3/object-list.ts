// The objects of a job's input are listed once, when the job is made. Each page of that list is then an extent like
// any other: its bytes are its objects laid end to end, and a worker fetches a "blob" of it straight from the bucket.
import type { BucketPlace } from '../../model/place.ts';
import type { Extent } from '../../store/extent.ts';
import type { ObjectVersion } from '../../store/s3/client.ts';
import { type Blobs, MAX_BLOB_BYTES } from '../../store/store.ts';

/** Reading one blob takes a request for each object in it, and this bounds their number. */
export const OBJECTS_PER_PAGE = 128;

/** All that is needed to read some objects of one place. */
export interface ObjectPage {
  place: BucketPlace;
  /** The secrets of the job, which have the server of a place that was given by URL. */
  secrets?: Extent;
  /** The region that the listing found the bucket in. */
  region: string;
  objects: ObjectVersion[];
}

/** The name of a page's extent is this, and then the name of the blob that holds the page. */
const PREFIX = 'objects/';

/** Stores a page as the blob `name`, and gives the extent of its objects' bytes. */
export async function savePage(blobs: Blobs, name: string, page: ObjectPage): Promise<Extent> {
  await blobs.write(name, Buffer.from(JSON.stringify(page)));
  return { name: PREFIX + name, size: page.objects.reduce((sum, { size }) => sum + size, 0) };
}

export const isObjectBlob = (name: string): boolean => name.startsWith(PREFIX);

/** Which page holds a blob, and where the blob starts among that page's bytes. */
export function locate(blob: string): { page: string; start: number } {
  const at = blob.lastIndexOf('/');
  return { page: blob.slice(PREFIX.length, at), start: Number(blob.slice(at + 1)) * MAX_BLOB_BYTES };
}

/** An object's name as a file of the input: its place, with the object's own key. */
export const objectName = ({ name, key }: BucketPlace, objectKey: string): string =>
  name.slice(0, name.length - key.length) + objectKey;
