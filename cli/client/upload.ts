import { closeSync, fstatSync, openSync, realpathSync } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import type { JobView } from '../../shared/jobs/view.ts';
import { fileStamp } from '../../shared/store/local-file.ts';
import { unreadable } from '../errors.ts';
import { type Api, ApiError, type Call, jsonBody } from './api.ts';
import { type LocalFile, readAsStream } from './inputs.ts';
import { CheckedReader } from './rewrites.ts';

/** The bytes of one request. They stay in one reused buffer until web has them, so even a pipe can be resumed. */
const PIECE_BYTES = 16 << 20;
/** A smaller file takes little time to send, and little room to keep. */
const IN_PLACE_BYTES = 4 << 20;
const TUS = { 'tus-resumable': '1.0.0' };
const OFFSET_MOVED = 409;

/** Makes a job that waits for these files. Only the last may lack a size. */
export function createUpload(api: Api, files: LocalFile[], query: Call['query']): Promise<JobView> {
  const table = files.map(({ name, size, input, found }) => ({ name, size, input, found }));
  return api.create('/uploads', { query, ...jsonBody({ files: table }) });
}

/**
 * Sends the files end to end by the tus protocol, through whichever web instance answers. With `inPlace`, a sandbox
 * on this machine is first asked to read each large one where it lies.
 */
export async function upload(
  api: Api,
  job: string,
  { files, inPlace }: { files: LocalFile[]; inPlace: boolean },
  signal: AbortSignal,
): Promise<void> {
  const path = `/uploads/${job}`;
  const deferred = files.some(({ size }) => size === undefined);
  const piece = Buffer.allocUnsafeSlow(PIECE_BYTES);
  let offset = 0;
  let filled = 0;
  const flush = async (length?: number): Promise<void> => {
    const part = (skip: number): Call => ({ body: piece.subarray(skip, filled) });
    offset = await patch(api, path, { offset, size: filled, length, part }, signal);
    filled = 0;
  };

  /** Returns how much of the file web has taken: all or nothing. */
  const offerFile = async (file: string, stamp: string, size: number): Promise<number> => {
    if (filled > 0) await flush();
    const start = offset;
    offset = await patch(api, path, { offset, size, part: () => ({ query: { file, stamp, size } }) }, signal);
    return offset - start;
  };

  const sendPipe = async (file: LocalFile): Promise<void> => {
    for await (const chunk of addAbortSignal(signal, readAsStream(file)) as AsyncIterable<Buffer>) {
      if (filled + chunk.length > PIECE_BYTES) await flush();
      filled += chunk.copy(piece, filled);
    }
  };

  // A file that is still growing, such as a log, is sent as it was when it was listed.
  const sendFile = async ({ name, from, tail }: LocalFile, size: number): Promise<void> => {
    const descriptor = typeof from === 'number' ? from : openSync(from as string, 'r');
    try {
      if (inPlace && typeof from === 'string' && size >= IN_PLACE_BYTES && (await api.isLocal())) {
        const stats = fstatSync(descriptor, { bigint: true });
        // A file behind /dev/stdin may have been deleted, as a shell's here-document is.
        const isAsListed = stats.nlink > 0n && Number(stats.size) === size;
        if (isAsListed && (await offerFile(realpathSync(from), fileStamp(stats), size)) > 0) return;
      }
      for (const reader = new CheckedReader(descriptor, { name, size, tail }); !reader.done; ) {
        if (filled === PIECE_BYTES) await flush();
        filled += reader.read(piece.subarray(filled));
      }
    } finally {
      closeSync(descriptor);
    }
  };

  for (const file of files) {
    await (file.size === undefined ? sendPipe(file) : sendFile(file, file.size)).catch((error) => {
      throw 'syscall' in Object(error) ? unreadable(file.name, error) : error;
    });
  }
  if (deferred || filled > 0) await flush(deferred ? offset + filled : undefined);
}

interface Piece {
  offset: number;
  size: number;
  /** Of the whole upload, when this piece ends one whose length was deferred. */
  length?: number;
  /** What a request holds to give the piece without its first bytes. */
  part(skip: number): Call;
}

/** Returns the offset at which the upload then stands. */
function patch(api: Api, path: string, { offset, size, length, part }: Piece, signal: AbortSignal): Promise<number> {
  return api.persist(async (again) => {
    const stored = again ? (await api.send('HEAD', path, { headers: TUS, signal })).resume().headers : {};
    const from = Number(stored['upload-offset'] ?? offset);
    const declares = length !== undefined && stored['upload-length'] === undefined;
    if (from === offset + size && !declares) return from;
    const headers = {
      ...TUS,
      'content-type': 'application/offset+octet-stream',
      'upload-offset': from,
      ...(declares && { 'upload-length': length }),
    };
    try {
      const answer = await api.send('PATCH', path, { ...part(from - offset), headers, signal });
      return Number(answer.resume().headers['upload-offset']);
    } catch (error) {
      // The instance that lost the earlier try may have stored more of it since this one asked.
      throw again && error instanceof ApiError && error.status === OFFSET_MOVED
        ? new ApiError(0, error.message)
        : error;
    }
  }, signal);
}
