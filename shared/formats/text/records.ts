import type { Chunk } from '../../model/input-options.ts';
import type { RecordReader } from '../format.ts';
import { isBlank, Lines } from './lines.ts';

export class LineReader implements RecordReader {
  record: unknown = '';
  line: number;
  protected readonly lines: Lines;

  constructor(chunk: Chunk) {
    this.lines = new Lines(chunk.bytes.toString());
    this.line = chunk.line - 1;
  }

  get nextLine(): number {
    return this.line + 1;
  }

  next(): boolean {
    if (!this.lines.next()) return false;
    this.line++;
    this.record = this.lines.text;
    return true;
  }

  text(): string {
    return this.lines.text;
  }
}

/** Reads only the lines in which `sought` finds something. It searches the whole chunk, and makes no string of the others. */
export class SearchingReader extends LineReader {
  constructor(
    chunk: Chunk,
    private readonly sought: RegExp,
    private readonly onPass: (lines: number) => void,
  ) {
    super(chunk);
    sought.lastIndex = 0;
  }

  override next(): boolean {
    const { lines, sought } = this;
    const foundEnd = sought.test(lines.source) ? sought.lastIndex : Number.POSITIVE_INFINITY;
    let passed = 0;
    while (lines.next() && lines.end < foundEnd) passed++;
    this.onPass(passed);
    this.line += passed;
    if (lines.end < foundEnd) return false;
    sought.lastIndex = lines.end;
    this.line++;
    this.record = lines.text;
    return true;
  }
}

/** A paragraph's lines are joined by LF, whatever the file has. */
export class ParagraphReader implements RecordReader {
  record = '';
  line = 0;
  private readonly lines: LineReader;

  constructor(chunk: Chunk) {
    this.lines = new LineReader(chunk);
  }

  next(): boolean {
    const paragraph: string[] = [];
    while (this.lines.next()) {
      const text = this.lines.text();
      if (!isBlank(text)) {
        if (paragraph.push(text) === 1) this.line = this.lines.line;
      } else if (paragraph.length > 0) break;
    }
    this.record = paragraph.join('\n');
    return paragraph.length > 0;
  }

  text(): string {
    return this.record;
  }
}

export class FileReader implements RecordReader {
  private done = false;

  constructor(
    readonly record: string | Uint8Array,
    readonly line: number,
  ) {}

  next(): boolean {
    const first = !this.done;
    this.done = true;
    return first;
  }

  text(): string {
    return typeof this.record === 'string' ? this.record : '';
  }
}
