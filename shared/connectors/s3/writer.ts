import { Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import { fileFormatOf, MEDIA_TYPES } from '../../formats/file-format.ts';
import { InputError } from '../../model/failure.ts';
import type { BucketPlace } from '../../model/place.ts';
import { formatSize } from '../../platform/units.ts';
import { S3Client } from '../../store/s3/client.ts';
import { ignoreMissing, S3Error } from '../../store/s3/errors.ts';
import type { OutputContext, OutputWriter } from '../output.ts';
import { MultipartUpload } from './multipart.ts';

/** Marks an object as Smelt's, and says which output of which job it is. */
const WRITTEN_BY = 'x-amz-meta-smelt-job';
/** S3 takes at most 10,000 parts, of at least 5 MB. One part is held in memory at a time. */
const MOST_PARTS = 10_000;
const PART_BYTES = 16 << 20;

/** Refuses to replace an object that Smelt did not write. Resolves to whether there is an object. */
export async function checkReplaceable(client: S3Client, { key, name }: BucketPlace): Promise<boolean> {
  const existing = await client.call({ method: 'HEAD', key }).catch(ignoreMissing);
  if (!existing || WRITTEN_BY in existing) return existing !== undefined;
  throw new InputError(`${name} exists, and Smelt did not write it. Name another object, or add --overwrite.`);
}

/**
 * Writes a result as one multipart upload, which no reader sees until it is completed. The draft is the upload's id, and
 * the receipt lists the tags of its parts. One task writes them all, since a part's place depends on those before it.
 */
export class ObjectWriter implements OutputWriter<string, string[]> {
  readonly #client: S3Client;
  readonly #mark: string;

  constructor(private readonly context: OutputContext<BucketPlace>) {
    this.#client = new S3Client(context.server, { isKnown: true, signal: context.signal });
    this.#mark = `${context.job.id}-${context.index}`;
  }

  async begin(): Promise<{ draft: string; parts: number }> {
    const { key, format: given } = this.context.place;
    const { format, gzip } = fileFormatOf(key, given);
    const headers = { [WRITTEN_BY]: this.#mark, 'Content-Type': gzip ? 'application/gzip' : MEDIA_TYPES[format] };
    return { draft: (await MultipartUpload.start(this.#client, key, headers)).id, parts: 1 };
  }

  async write(draft: string): Promise<string[]> {
    const { place } = this.context;
    const upload = this.#upload(draft);
    const tags: string[] = [];
    for await (const part of inParts(this.#bytes())) {
      if (tags.length === MOST_PARTS) {
        const limit = formatSize(MOST_PARTS * PART_BYTES);
        throw new InputError(`The result is over the ${limit} that ${place.name} may hold. End its name with .gz.`);
      }
      tags.push(await upload.putPart(tags.length + 1, part).catch((error) => this.#explain(error)));
    }
    return tags;
  }

  async commit(draft: string, [tags]: string[][]): Promise<void> {
    const { place } = this.context;
    if (!place.overwrite) await checkReplaceable(this.#client, place);
    const upload = this.#upload(draft);
    try {
      // An attempt that was given up may have sent a part again, which changes its tag if the bucket is encrypted.
      if (!(await upload.complete(tags)) && !(await upload.complete(await this.write(draft)))) {
        throw new S3Error('unavailable', `The parts of ${place.name} changed while they were being joined.`);
      }
    } catch (error) {
      // An earlier try may have completed the upload.
      const existing = await this.#client.call({ method: 'HEAD', key: place.key }).catch(ignoreMissing);
      if (existing?.[WRITTEN_BY] !== this.#mark) this.#explain(error);
    }
  }

  async discard(draft: string | undefined): Promise<void> {
    if (draft !== undefined) await this.#upload(draft).abort();
    // The id of an upload is lost if its worker dies just after starting it. Such an upload has no parts.
    await MultipartUpload.abortEmpty(this.#client, this.context.place.key);
  }

  #upload(id: string): MultipartUpload {
    return new MultipartUpload(this.#client, this.context.place.key, id);
  }

  #bytes(): AsyncIterable<Buffer> {
    const { key, format: given } = this.context.place;
    const { format, gzip } = fileFormatOf(key, given);
    const bytes = this.context.exportAs(format);
    return gzip ? Readable.from(bytes, { objectMode: false }).compose(createGzip()) : bytes;
  }

  #explain(error: unknown): never {
    if (!(error instanceof S3Error && error.reason === 'missing')) throw error;
    throw new InputError(`Something else ended the upload to ${this.context.place.name}. Run the job again.`);
  }
}

/** Cuts bytes into full parts and a last one, which may be empty if it is the only one. Each is valid until the next. */
async function* inParts(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const part = Buffer.allocUnsafeSlow(PART_BYTES);
  let filled = 0;
  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; ) {
      if (filled === PART_BYTES) {
        yield part;
        filled = 0;
      }
      const copied = piece.copy(part, filled, at);
      at += copied;
      filled += copied;
    }
  }
  yield part.subarray(0, filled);
}
