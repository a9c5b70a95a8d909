import { type BatchContent, inputFolder } from '../../shared/connectors/upload/input-log.ts';
import { freshName } from '../../shared/jobs/id.ts';
import type { App } from '../../shared/model/app.ts';
import { settingVariable } from '../../shared/platform/settings.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { HttpError } from '../api/http-error.ts';
import type { Body } from './body.ts';
import { ExtentWriter } from './extent-writer.ts';
import { FileTableWriter } from './file-table.ts';

export function checkUploadSize({ settings }: App, bytes: number): void {
  if (bytes <= settings.maxUpload) return;
  const limit = `${formatSize(settings.maxUpload)}. Compress or split it, or raise ${settingVariable('maxUpload')}`;
  throw new HttpError(413, 'upload-too-large', `The upload is over the limit of ${limit}.`);
}

/** Stores one request's body, raw or multipart, as the content of a batch. */
export class BatchWriter {
  readonly bytes: ExtentWriter;
  readonly #files: FileTableWriter;

  constructor(
    private readonly app: App,
    job: string,
    private readonly body: Body,
  ) {
    checkUploadSize(app, body.mostBytes ?? 0);
    this.bytes = new ExtentWriter(app.store.blobs, `${inputFolder(job)}/${freshName()}`, body.mostBytes);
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

  /** Only for content that no entry refers to. */
  discard(): Promise<void> {
    return this.app.store.blobs.remove(this.bytes.name);
  }
}
