import { isAscii } from 'node:buffer';
import { StoredContent } from '../../formats/content.ts';
import { FileFault } from '../../formats/faults.ts';
import { checkUtf8, encodingsByFile } from '../../formats/text/encoding.ts';
import { InputError } from '../../model/failure.ts';
import type { InputBatch } from '../../model/input.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import type { Chunked, ChunkSettings, Text } from './chunker.ts';
import { FileOpener } from './file-opener.ts';

/** A file whose text is valid in the encoding that the job gives it. */
export interface SoundFile {
  file: string;
  encoding: string;
  isAscii: boolean;
}

export interface Findings {
  /** In input order, one for each file. */
  faults: FileFault[];
  sound: SoundFile[];
  /** False if some files had not arrived. */
  complete: boolean;
}

/**
 * Reads every file of an input that has arrived, so that one failure can name all those with a `FileFault`.
 * `first` is the fault that a task met.
 */
export async function survey(
  settings: ChunkSettings,
  input: string,
  batches: Iterable<InputBatch>,
  first: FileFault,
): Promise<Findings> {
  const faults = new Map<string, FileFault>();
  const sound: SoundFile[] = [];
  let complete = true;
  const encodingOf = encodingsByFile(settings.format.encoding);
  const report = (fault: FileFault): void => void faults.set(fault.place.file, fault);

  const add = async ({ file, content }: Text): Promise<Chunked> => {
    try {
      if (file === first.place.file) throw first;
      let allAscii = true;
      for await (const piece of checkUtf8(content, file)) {
        allAscii &&= isAscii(piece);
        settings.shouldStop();
      }
      sound.push({ file, encoding: encodingOf(file), isAscii: allAscii });
    } catch (error) {
      if (!(error instanceof FileFault)) throw error;
      report(error);
    }
    return { state: 'ended' };
  };

  const window = new BlobWindow(settings.io);
  const expansion = { expandedBytes: 0, archiveEntries: 0 };
  const opener = new FileOpener(settings, { add }, expansion, report);
  for (const { extents, files, size, accepted } of batches) {
    Object.assign(expansion, { expandedBytes: 0, archiveEntries: 0 });
    for (const [index, { name, offset, found = false, more, input: feeds = input }] of files.entries()) {
      const end = files[index + 1]?.offset ?? (accepted ? size : Number.POSITIVE_INFINITY);
      if (feeds !== input) continue;
      // A piece of a file may start or stop within a character, so it cannot be judged alone.
      if (end > size || more !== undefined) {
        complete &&= name === first.place.file;
        continue;
      }
      const content = new StoredContent(window, extents, offset, end - offset);
      const source = { file: name, content, found, layers: 0 };
      try {
        await opener.take(source, await opener.identify(source));
      } catch (error) {
        // Trouble of another kind, such as a damaged archive, fails the next run with its own message.
        if (!(error instanceof InputError)) throw error;
      }
    }
  }
  report(first);
  return { faults: [...faults.values()], sound, complete };
}
