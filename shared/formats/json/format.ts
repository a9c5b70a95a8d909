import { InputError } from '../../model/failure.ts';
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
  readPartialTop(top) {
    try {
      return { layout: readTop({ ...top, bytes: wholeLines(top.bytes) }), isFinal: true };
    } catch (error) {
      // A second line may yet arrive.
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

function readTop({ bytes, file, isTruncated, inStream, continued, madeFrom }: FileTop): TopLayout {
  if (!madeFrom && !continued?.isJson) checkJsonTop(bytes, file);
  // A stream's batch may well be one line.
  if (!madeFrom && !inStream) checkLoneArray(bytes, file, !isTruncated);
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
