import type { S3Client } from '../../store/s3/client.ts';
import { ignoreMissing, S3Error } from '../../store/s3/errors.ts';

/** An object that is being sent in parts. A call rejects as `missing` once the upload is completed or aborted. */
export class MultipartUpload {
  constructor(
    private readonly client: S3Client,
    private readonly key: string,
    readonly id: string,
  ) {}

  /** `headers` are those that the object will have. */
  static async start(client: S3Client, key: string, headers?: Record<string, string>): Promise<MultipartUpload> {
    const request = { method: 'POST', key, query: { uploads: '' }, headers } as const;
    const answer = await client.xml(request, 'InitiateMultipartUploadResult');
    return new MultipartUpload(client, key, answer.text('UploadId'));
  }

  /** Aborts the uploads to a key that have no parts. Does nothing if the credentials may not list uploads. */
  static async abortEmpty(client: S3Client, key: string): Promise<void> {
    try {
      const listed = await client.xml(
        { method: 'GET', query: { uploads: '', prefix: key } },
        'ListMultipartUploadsResult',
      );
      for (const item of listed.all('Upload').filter((each) => each.text('Key') === key)) {
        const upload = new MultipartUpload(client, key, item.text('UploadId'));
        const query = { uploadId: upload.id, 'max-parts': '1' };
        const parts = await client.xml({ method: 'GET', key, query }, 'ListPartsResult').catch(ignoreMissing);
        if (parts?.all('Part').length === 0) await upload.abort();
      }
    } catch (error) {
      if (!(error instanceof S3Error && error.reason === 'unsuitable')) throw error;
    }
  }

  /** Parts count from 1. Returns the part's tag. */
  async putPart(number: number, body: Uint8Array): Promise<string> {
    const query = { partNumber: String(number), uploadId: this.id };
    const headers = { 'Content-Type': 'application/octet-stream' };
    return `${(await this.client.call({ method: 'PUT', key: this.key, query, headers, body })).etag}`;
  }

  /** Makes the object visible, in one step. Resolves to false if a part no longer has its tag. */
  async complete(tags: string[]): Promise<boolean> {
    const parts = tags.map((tag, index) => `<Part><PartNumber>${index + 1}</PartNumber><ETag>${tag}</ETag></Part>`);
    const body = `<CompleteMultipartUpload>${parts.join('')}</CompleteMultipartUpload>`;
    const headers = { 'Content-Type': 'application/xml' };
    try {
      const request = { method: 'POST', key: this.key, query: { uploadId: this.id }, headers, body } as const;
      await this.client.xml(request, 'CompleteMultipartUploadResult');
      return true;
    } catch (error) {
      if (error instanceof S3Error && error.reason === 'changed') return false;
      throw error;
    }
  }

  async abort(): Promise<void> {
    await this.client.call({ method: 'DELETE', key: this.key, query: { uploadId: this.id } }).catch(ignoreMissing);
  }
}
