// A document's text is stored with one line for each place, which is a page or a paragraph. So the number of a line is
// that of its place, and the text is split as any other is. The breaks within a place are the two characters below.
import type { Chunk } from '../../model/input-options.ts';
import type { Format, RecordReader } from '../format.ts';
import { lines } from '../text/formats.ts';
import { LineReader } from '../text/records.ts';

export const LINE_BREAK = '\v';
export const PARAGRAPH_BREAK = '\f';

/** Reads the parts of each place as records, which all have the number of that place. */
class PartReader implements RecordReader {
  record = '';
  private readonly places: LineReader;
  private parts: string[] = [];

  constructor(
    chunk: Chunk,
    private readonly partsOf: (place: string) => string[],
  ) {
    this.places = new LineReader(chunk);
  }

  get line(): number {
    return this.places.line;
  }

  get isWithinLine(): boolean {
    return this.parts.length > 0;
  }

  next(): boolean {
    while (this.parts.length === 0) {
      if (!this.places.next()) return false;
      if (this.places.text() !== '') this.parts = this.partsOf(this.places.text()).reverse();
    }
    this.record = this.parts.pop() as string;
    return true;
  }

  text(): string {
    return this.record;
  }
}

const formatWith = (partsOf: (place: string) => string[]): Format => ({
  ...lines,
  longRecord: { what: 'this page or paragraph', remedy: 'Break it into shorter paragraphs' },
  readRecords: (chunk) => new PartReader(chunk, partsOf),
});

/** These stand in for the formats of the same names when the file is a document. */
export const DOCUMENT_FORMATS: Partial<Record<string, Format>> = {
  lines: formatWith((place) => place.replaceAll(PARAGRAPH_BREAK, LINE_BREAK).split(LINE_BREAK)),
  paragraphs: formatWith((place) => place.replaceAll(LINE_BREAK, '\n').split(PARAGRAPH_BREAK)),
};
