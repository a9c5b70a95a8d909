import { type BatchContent, inputFolder } from '../../shared/connectors/upload/input-log.ts';
import { freshInputName } from '../../shared/jobs/id.ts';
import type { App } from '../../shared/model/app.ts';
import type { SmallUpload } from '../../shared/model/messages.ts';
import { settingVariable } from '../../shared/platform/settings.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { type Blobs, isRemote } from '../../shared/store/store.ts';
import { HttpError } from '../api/http-error.ts';
import type { Body } from './body.ts';
import { EagerBlobs } from './eager-blobs.ts';
import { ExtentWriter } from './extent-writer.ts';
import { FileTableWriter } from './file-table.ts';

/** A body known to be this small can go to its worker in messages. */
const SMALL_UPLOAD_BYTES = 32 << 10;

export function checkUploadSize({ settings }: App, bytes: number): void {
  if (bytes <= settings.maxUpload) return;
  const limit = `${formatSize(settings.maxUpload)}. Compress or split it, or raise ${settingVariable('maxUpload')}`;
  throw new HttpError(413, 'upload-too-large', `The upload is over the limit of ${limit}.`);
}

/** Stores one request's body, raw or multipart, as the content of a batch. */
export class BatchWriter {
  readonly bytes: ExtentWriter;
  readonly #files: FileTableWriter;
  readonly #blobs: Blobs;
  readonly #isSmall: boolean;

  /**
   * `isWhole` says that the body is all the input of a new job. No other request can then write its bytes, so they need no
   * folder of their own. A remote store is not waited for to take a small one, and the caller must await `stored`.
   */
  constructor(
    private readonly app: App,
    job: string,
    private readonly body: Body,
    { isWhole = false } = {},
  ) {
    checkUploadSize(app, body.mostBytes ?? 0);
    this.#isSmall = isWhole && (body.mostBytes ?? Number.POSITIVE_INFINITY) <= SMALL_UPLOAD_BYTES;
    this.#blobs = this.#isSmall && isRemote(app.store) ? new EagerBlobs(app.store.blobs) : app.store.blobs;
    this.bytes = new ExtentWriter(this.#blobs, isWhole ? inputFolder(job) : freshInputName(job), body.mostBytes);
    this.#files = new FileTableWriter(app.store.blobs, this.bytes.name);
  }

  /** Resolves once the whole body is stored. `onChunk` may throw to stop it. */
  async receive(onChunk: (chunk: Buffer) => void): Promise<void> {
    try {
      for await (const { file, bytes } of this.body.parts) {
        this.#files.add({ ...file, offset: this.bytes.received });
        for await (const chunk of bytes) {
          checkUploadSize(this.app, this.bytes.received + chunk.length);
          onChunk(chunk);
          await this.bytes.write(chunk);
        }
      }
      await this.bytes.end();
    } finally {
      await this.bytes.abort();
    }
  }

  /** What is stored so far. One call at a time. */
  async content(): Promise<BatchContent> {
    const extent = this.bytes.stored;
    return { extents: extent.size > 0 ? [extent] : [], size: extent.size, files: await this.#files.save() };
  }

  /** Resolves once the store has all that `content` has named. */
  async stored(): Promise<void> {
    if (this.#blobs instanceof EagerBlobs) await this.#blobs.stored();
  }

  /** All that a worker needs of a small body that has been received whole. */
  smallUpload({ extents, size, files }: BatchContent): SmallUpload | undefined {
    if (!this.#isSmall || files.rest.length > 0) return undefined;
    const blobs = this.#blobs instanceof EagerBlobs ? this.#blobs.copies : {};
    return { batch: { extents, size, files: files.first, accepted: true }, blobs };
  }

  /** Only for content that no entry refers to. */
  discard(): Promise<void> {
    return this.#blobs.remove(this.bytes.name);
  }
}
