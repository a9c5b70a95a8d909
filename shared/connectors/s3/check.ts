import { fileFormatOf } from '../../formats/file-format.ts';
import { InputError } from '../../model/failure.ts';
import type { BucketPlace, OutputPlace } from '../../model/place.ts';
import { S3Client } from '../../store/s3/client.ts';
import type { Reached } from '../places/parse.ts';
import { isOneKey, isOwnKey, keysIn } from './match.ts';
import { MultipartUpload } from './multipart.ts';
import { checkReplaceable } from './writer.ts';

/** Throws unless a job that reads `inputs` can write this object, and may. */
export async function checkOutput(
  { place, server }: Reached<OutputPlace<BucketPlace>>,
  inputs: BucketPlace[],
): Promise<void> {
  const { name, bucket, key, mode = 'replace' } = place;
  if (!isOneKey(place)) throw new InputError(`${name} is a prefix or a glob. Name one object, such as result.csv.`);
  if (isOwnKey(key)) throw new InputError(`${name} lies where Smelt keeps its own blobs. Name another object.`);
  if (mode !== 'replace') throw new InputError(`${name} is an object, which can only be replaced. Leave out the mode.`);
  fileFormatOf(key, place.format);

  const client = new S3Client(server);
  // Starting an upload shows that the bucket is there and can be written to, and changes nothing in it.
  await (await MultipartUpload.start(client, key)).abort();
  if (place.overwrite || !(await checkReplaceable(client, place))) return;
  if (inputs.some((input) => input.bucket === bucket && keysIn(input, [key]).length > 0)) {
    throw new InputError(`The result would replace the input ${name}. Name another object, or add --overwrite.`);
  }
}
