import type { InputOptions } from '../../model/input-options.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import type { Connector, ConnectorContext } from '../connector.ts';
import { prepare } from './prepare.ts';
import { readSplit } from './read-split.ts';
import { type ByteRange, type FileSplit, loadChunk, readSplitList, type UploadSplit } from './split-list.ts';
import { survey } from './survey.ts';

/** Reads the files that web has stored for a job. A split is a file or a part of one, and tasks divide it as they like. */
export function uploadConnector(
  context: ConnectorContext,
  input: string,
  format: InputOptions,
): Connector<UploadSplit> {
  const { job, io, batch } = context;
  const upload = { input, format, io, batch, chunkSize: job.chunkSize, limits: job.limits, stream: job.stream };
  // Neighbouring splits often lie in the same blob, which a shared window fetches only once.
  const window = new BlobWindow(io);
  return {
    listSplits: (request) => prepare({ ...upload, ...request }),
    readSplitList: (list, from) => readSplitList(io, list, from),
    open: (split: ByteRange) => [loadChunk(io, window, split, format)],
    enter(split: FileSplit, position, pass) {
      const shouldStop = (): boolean => {
        pass.beat();
        return false;
      };
      const task = { ...upload, through: split.batch, folder: pass.newFolder(), shouldStop };
      return readSplit(task, window, split, position, pass);
    },
    explain: (fault, request) => survey({ ...upload, ...request }, request.from, fault),
  };
}
