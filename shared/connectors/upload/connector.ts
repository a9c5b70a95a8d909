import type { InputOptions } from '../../model/input-options.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import type { Connector, ConnectorContext } from '../connector.ts';
import { prepare } from './prepare.ts';
import { type ByteRange, loadChunk, readSplitList } from './split-list.ts';
import { survey } from './survey.ts';

/** Reads the files that web has stored for a job. A split is a range of one file's bytes, and holds one chunk. */
export function uploadConnector(context: ConnectorContext, input: string, format: InputOptions): Connector<ByteRange> {
  const { job, io, batch } = context;
  const upload = { input, format, io, batch, chunkSize: job.chunkSize, limits: job.limits, stream: job.stream };
  // Neighbouring splits often lie in the same blob, which a shared window fetches only once.
  const window = new BlobWindow(io);
  return {
    listSplits: (request) => prepare({ ...upload, ...request }),
    readSplitList: (list) => readSplitList(io, list),
    open: (split) => [loadChunk(io, window, split)],
    explain: (fault, request) => survey({ ...upload, ...request }, request.from, fault),
  };
}
