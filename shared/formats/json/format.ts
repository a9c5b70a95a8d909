import type { Format } from '../format.ts';
import { lines } from '../text/formats.ts';
import { isBlank } from '../text/lines.ts';
import { LineReader } from '../text/records.ts';
import { JsonBatchReader } from './batches.ts';
import { checkJsonTop, checkLoneArray, holdsJson, parseJson } from './parse.ts';

export const jsonLines: Format = {
  ...lines,
  recognises: ({ bytes, file }) => holdsJson(bytes, file),
  readTop({ bytes, file, isWholeFile, inStream, continued }, { columns = [] }) {
    if (!continued?.isJson) checkJsonTop(bytes, file, columns);
    checkLoneArray(bytes, file, isWholeFile, inStream);
    return { isJson: true, headerBytes: 0 };
  },
  readRecords: (chunk) => new JsonReader(chunk),
  batchReader: (batch, options) => new JsonBatchReader(batch, options),
};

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
