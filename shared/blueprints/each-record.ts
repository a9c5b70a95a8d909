import type { RecordReader } from '../formats/records.ts';
import { BadRecord } from '../model/failure.ts';
import type { Context } from '../operators/step.ts';

/**
 * For a scanner: calls `visit` with the reader at each of its records, and returns how many it took. A `BadRecord`,
 * from either of them, fails the job with the record's place, or is passed over if `--skip-bad` allows.
 */
export function eachRecord<Reader extends Omit<RecordReader, 'record'>>(
  reader: Reader,
  file: string,
  { reject }: Pick<Context, 'reject'>,
  visit: (reader: Reader) => void,
): number {
  let count = 0;
  for (;;) {
    try {
      for (; reader.next(); count++) visit(reader);
      return count;
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      reject(error.message, { file, line: reader.line, text: reader.text() });
    }
  }
}
