import { InputError } from '../../model/failure.ts';
import type { InputOptions } from '../../model/input-options.ts';
import type { FileTop, Format, TopLayout } from '../format.ts';
import { wholeLines } from '../text/boundaries.ts';
import { lines } from '../text/formats.ts';
import { isBlank } from '../text/lines.ts';
import { LineReader } from '../text/records.ts';
import { JsonBatchReader } from './batches.ts';
import { checkJsonTop, checkLoneArray, holdsJson, parseJson } from './parse.ts';
import { jsonRowWriter } from './writer.ts';

export const jsonLines: Format = {
  ...lines,
  recognises: ({ bytes, file }) => holdsJson(bytes, file),
  readTop,
  readPartialTop(top, options) {
    try {
      return { layout: readTop({ ...top, bytes: wholeLines(top.bytes) }, options), isFinal: true };
    } catch (error) {
      // What is missing, such as a needed field, may yet arrive.
      if (!(error instanceof InputError)) throw error;
    }
  },
  readRecords: (chunk) => new JsonReader(chunk),
  batchReader: (batch, options) => new JsonBatchReader(batch, options),
  writer: (out) => jsonRowWriter(out, '', '\n'),
};

/** A result as one JSON array, with a row on each line. */
export const jsonArray: Format = {
  ...jsonLines,
  writer: (out) => ({ ...jsonRowWriter(out, ',\n', ''), list: { opening: '[', separator: ',', closing: '\n]\n' } }),
};

function readTop({ bytes, file, isTruncated, inStream, continued }: FileTop, options: InputOptions): TopLayout {
  if (!continued?.isJson) checkJsonTop(bytes, file, options.columns ?? []);
  checkLoneArray(bytes, file, !isTruncated, inStream);
  return { isJson: true, headerBytes: 0 };
}

class JsonReader extends LineReader {
  override next(): boolean {
    while (super.next()) {
      if (isBlank(this.lines.text.replace(/^\ufeff/, ''))) continue;
      this.record = parseJson(this.lines.text);
      return true;
    }
    return false;
  }
}
