import { isAscii } from 'node:buffer';
import { FileFault } from '../../formats/faults.ts';
import { checkUtf8, withoutLastCharacter } from '../../formats/text/encoding.ts';
import { CR, countLineEnds } from '../../formats/text/lines.ts';
import { type Failure, InputError } from '../../model/failure.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import { failureFor, type ValidFile } from './advice.ts';
import type { TextFile } from './chunker.ts';
import { FileOpener } from './file-opener.ts';
import { contentAt, type UploadTask } from './task.ts';

const CHECKED_BYTES = 1 << 18;

/**
 * Reads every file that has arrived from batch `from` on, so that one failure can name all those with a `FileFault`.
 * `first` is the fault that a task has met. If files that follow its own are still arriving, it asks to wait for them.
 */
export async function survey(task: UploadTask, from: number, first: FileFault): Promise<Failure> {
  const last = task.batch(task.through);
  const lastName = last.files.at(-1)?.name ?? '';
  if (!last.accepted && !`${first.place.file}/`.startsWith(`${lastName}/`)) {
    return { kind: 'input', message: first.message, retryWhen: 'uploaded' };
  }
  const faults = new Map<string, FileFault>();
  const valid: ValidFile[] = [];
  let isComplete = true;
  const report = (fault: FileFault): void => void faults.set(fault.place.file, fault);

  const window = new BlobWindow(task.io);
  for (let number = from; number <= task.through; number++) {
    const batch = task.batch(number);
    const check = async (text: TextFile): Promise<undefined> => {
      const { file } = text;
      try {
        // A task counts no lines in a packed file that it reads as `text`, so this reading finds the line.
        if (file === first.place.file && first.place.line !== 0) throw first;
        valid.push({ file, encoding: opener.encodingOf(file), ...(await checkText(task, text)) });
      } catch (error) {
        if (!(error instanceof FileFault)) throw error;
        report(error);
      }
    };
    const opener: FileOpener = new FileOpener(task, { expandedBytes: 0, archiveEntries: 0 }, check, report);
    for (const [index, { name, found, more, input = task.input }] of batch.files.entries()) {
      if (input !== task.input) continue;
      const content = contentAt(window, batch, index);
      // A piece of a file may start or stop within a character, so it cannot be checked alone.
      if (!content.whole || more !== undefined) {
        isComplete &&= name === first.place.file;
        continue;
      }
      await opener.read({ file: name, content, found }).catch((error) => {
        // Another kind of bad input, such as a damaged archive, will fail the next run with its own message.
        if (!(error instanceof InputError)) throw error;
      });
    }
  }
  if (first.place.line !== 0 || !faults.has(first.place.file)) report(first);
  return failureFor([...faults.values()], valid, isComplete, task.format);
}

/** Reads a whole file, and throws at the first byte that is not UTF-8. */
async function checkText(task: UploadTask, { file, content }: TextFile): Promise<{ isAscii: boolean }> {
  for (let at = 0, line = 1, allAscii = true; ; ) {
    let piece = content.read(at, await content.reach(at + CHECKED_BYTES));
    if (piece.length === 0) return { isAscii: allAscii };
    // A piece must not end within a character, or between a CR and its LF.
    if (piece.length === CHECKED_BYTES) piece = withoutLastCharacter(piece);
    if (piece.length > 1 && piece.at(-1) === CR) piece = piece.subarray(0, -1);
    checkUtf8(piece, file, () => line);
    allAscii &&= isAscii(piece);
    line += countLineEnds(piece);
    at += piece.length;
    content.release(at);
    task.shouldStop();
  }
}
