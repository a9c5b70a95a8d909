import { getDocument, PDFDataRangeTransport } from 'unpdf/pdfjs';
import type { StoredContent } from '../content.ts';
import { AS_TEXT, CannotRead, HAS_PASSWORD, unreadable } from '../faults.ts';
import { libraryFile } from '../library-files.ts';
import type { TextRun } from './pdf-layout.ts';

/** PDF.js keeps all that it has read until the file is closed. So the file is opened anew after this much of it. */
const REOPEN_AFTER = { bytes: 24 << 20, pages: 500 };
/** The most that may be read for one page, with the index that leads to it. */
const MOST_HELD_BYTES = 80 << 20;
const RANGE_BYTES = 1 << 13;
const MOST_REMEMBERED_RANGES = 2048;
const MOST_RUNS = 200_000;
const MOST_CHARACTERS = 4 << 20;
const TOO_LARGE = unreadable('a PDF file with a page that is too large to read', AS_TEXT);

// Node 20's iterators lack this method. It is the only one that PDF.js needs for text and that unpdf does not add.
const iterators = Object.getPrototypeOf(Object.getPrototypeOf([].keys()));
if (!iterators.find) {
  const value = function <Item>(this: Iterable<Item>, matches: (item: Item) => boolean): Item | undefined {
    return [...this].find(matches);
  };
  Object.defineProperty(iterators, 'find', { value, writable: true, configurable: true });
}

/** Gives PDF.js the maps from the codes of Chinese, Japanese and Korean fonts to their characters. */
class CharacterMaps {
  async fetch({ kind, filename }: { kind: string; filename: string }): Promise<Uint8Array> {
    // The other kinds, such as the shapes of the standard fonts, are needed only for drawing.
    if (kind !== 'cMapUrl' || !/^[\w-]+\.bcmap$/.test(filename)) throw new Error(`There is no ${filename}.`);
    return new Uint8Array(libraryFile(`pdfjs-dist/cmaps/${filename}`));
  }
}

/** Each opening of a file reads its list of pages, which may be scattered all through it. So small ranges are kept. */
class RememberingReader {
  readonly size: number;
  private readonly ranges = new Map<number, Uint8Array>();

  constructor(private readonly content: StoredContent) {
    this.size = content.size;
  }

  /** Gives a copy, since PDF.js takes the memory for its own. */
  read(from: number, to: number): Uint8Array {
    const isSmall = to - from === RANGE_BYTES;
    const bytes = new Uint8Array((isSmall && this.ranges.get(from)) || this.content.read(from, to));
    if (isSmall && this.ranges.size < MOST_REMEMBERED_RANGES) this.ranges.set(from, bytes.slice());
    return bytes;
  }
}

/** A PDF file that is open. PDF.js asks for the parts that it needs. */
class OpenFile extends PDFDataRangeTransport {
  bytesRead = 0;
  private readonly task: ReturnType<typeof getDocument>;
  /** PDF.js has no way to hear that a read has failed, so each wait for it is raced against this. */
  private readonly failed: Promise<never>;
  private fail!: (error: unknown) => void;

  constructor(private readonly content: RememberingReader) {
    super(content.size, null);
    this.failed = new Promise((_, reject) => {
      this.fail = reject;
    });
    this.task = getDocument({
      range: this,
      rangeChunkSize: RANGE_BYTES,
      disableAutoFetch: true,
      disableStream: true,
      isEvalSupported: false,
      stopAtErrors: true,
      verbosity: 0,
      BinaryDataFactory: CharacterMaps,
    });
  }

  override requestDataRange(from: number, to: number): void {
    // PDF.js starts to listen for the bytes only once this call has returned.
    Promise.resolve()
      .then(() => {
        this.bytesRead += to - from;
        if (this.bytesRead > MOST_HELD_BYTES) throw new CannotRead(TOO_LARGE);
        this.onDataRange(from, this.content.read(from, to));
      })
      .catch(this.fail);
  }

  /** Returns nothing if the file has no page of that number. */
  runsOf(number: number): Promise<TextRun[] | undefined> {
    return Promise.race([this.read(number), this.failed]).catch((error) => {
      throw error.name === 'PasswordException' ? new CannotRead(HAS_PASSWORD) : error;
    });
  }

  close(): Promise<void> {
    return this.task.destroy();
  }

  private async read(number: number): Promise<TextRun[] | undefined> {
    const document = await this.task.promise;
    if (number > document.numPages) return undefined;
    const page = await document.getPage(number);
    const runs: TextRun[] = [];
    let characters = 0;
    for await (const { items } of page.streamTextContent() as unknown as AsyncIterable<{ items: TextRun[] }>) {
      for (const run of items) characters += run.str.length;
      if (runs.push(...items) > MOST_RUNS || characters > MOST_CHARACTERS) this.fail(new CannotRead(TOO_LARGE));
    }
    page.cleanup();
    return runs;
  }
}

/** Gives the runs of text on each page, in the order in which they are drawn. */
export async function* pagesOf(content: StoredContent): AsyncGenerator<TextRun[]> {
  const reader = new RememberingReader(content);
  for (let number = 1; ; ) {
    const file = new OpenFile(reader);
    try {
      for (let pages = 0, mostBytes = 1; pages === 0 || (pages < REOPEN_AFTER.pages && file.bytesRead < mostBytes); ) {
        const runs = await file.runsOf(number++);
        if (!runs) return;
        if (pages++ === 0) mostBytes = file.bytesRead + REOPEN_AFTER.bytes;
        yield runs;
      }
    } finally {
      await file.close();
    }
  }
}
