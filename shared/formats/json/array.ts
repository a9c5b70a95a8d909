import { ByteWriter } from '../../columns/bytes.ts';
import { InputError } from '../../model/failure.ts';
import type { SourceFile } from '../converter.ts';
import { AS_CSV, CannotRead, unreadable } from '../faults.ts';
import { CR, LF, SPACE } from '../text/lines.ts';
import { COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE, TO_CLOSER } from './syntax.ts';

const [BACKSLASH] = Buffer.from('\\');
const CLOSE_ARRAY = OPEN_ARRAY + TO_CLOSER;
const CLOSE_OBJECT = OPEN_OBJECT + TO_CLOSER;

/** Gives the elements of a JSON array as JSON Lines. */
export async function* convert(source: SourceFile): AsyncGenerator<Buffer> {
  const { file, options } = source;
  if (options.records === 'csv' && !options.schema) {
    throw new CannotRead(unreadable('a JSON array, and the step reads only CSV', AS_CSV));
  }
  const lines = new ArrayLines(file, Boolean(options.columns?.length));
  for await (const piece of source.text()) yield lines.add(Buffer.from(piece));
  lines.end();
}

/**
 * Puts each element of an array on a line of its own: the one on which it starts, or else the next that is free. It
 * follows only quotes and brackets, and leaves the rest of the syntax to whoever reads the lines.
 */
export class ArrayLines {
  private readonly out = new ByteWriter();
  /** The brackets that are open, the array's own included. */
  private depth = 0;
  private inString = false;
  private inElement = false;
  private previous = 0;
  private line = 1;
  private writtenLine = 1;
  private arrayLine = 0;
  /** Whether an earlier array began and ended on one line, as a record of JSON Lines would. */
  private followsOneLine = false;

  /** With `needsObjects`, several arrays in a row cannot be meant as a record each. */
  constructor(
    private readonly file: string,
    private readonly needsObjects: boolean,
  ) {}

  /** The result is valid until the next call. */
  add(bytes: Buffer): Buffer {
    const { out } = this;
    out.length = 0;
    for (let at = 0; at < bytes.length; ) {
      if (this.inElement) at = this.copyElement(bytes, at);
      else if (this.between(bytes[at])) at++;
    }
    return out.written();
  }

  end(): void {
    if (this.depth > 0) throw this.fault('the JSON array is cut off, or a bracket is never closed', 'Export it again');
  }

  /** Takes a byte outside the elements. Returns false if it starts one. */
  private between(byte: number): boolean {
    if (byte <= SPACE) this.countLine(byte);
    else if (this.depth === 0) {
      if (byte !== OPEN_ARRAY) throw this.fault('there is more after the end of the JSON array', 'Mend it');
      if (this.followsOneLine && !this.needsObjects) {
        throw this.fault(
          'a second JSON array starts here',
          'If each is one record, give the file a name that ends in .jsonl',
        );
      }
      this.depth = 1;
      this.arrayLine = this.line;
    } else if (byte === CLOSE_ARRAY) {
      this.depth = 0;
      this.followsOneLine = this.line === this.arrayLine;
    } else if (byte !== COMMA) {
      for (; this.writtenLine < this.line; this.writtenLine++) this.out.byte(LF);
      this.inElement = true;
      return false;
    }
    this.previous = byte;
    return true;
  }

  /** Copies up to the comma or bracket after the element, or to the end of the bytes, and returns that position. */
  private copyElement(bytes: Buffer, from: number): number {
    const { out } = this;
    const copy = out.reserve(bytes.length - from + 1);
    let { depth, inString, previous } = this;
    let { length } = out;
    let at = from;
    for (; at < bytes.length; at++) {
      const byte = bytes[at];
      copy[length++] = byte;
      if (byte === LF || byte === CR) {
        this.previous = previous;
        this.countLine(byte);
        if (inString)
          throw this.fault('a string goes on from the line before', 'Close it, or write its line break as \\n');
        copy[length - 1] = SPACE;
      } else if (inString) {
        if (previous === BACKSLASH) {
          previous = 0;
          continue;
        }
        inString = byte !== QUOTE;
      } else if (byte === QUOTE) inString = true;
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
      else if (depth > 1) depth -= Number(byte === CLOSE_OBJECT || byte === CLOSE_ARRAY);
      else if (byte === COMMA || byte === CLOSE_ARRAY) {
        copy[length - 1] = LF;
        this.writtenLine++;
        this.inElement = false;
        break;
      }
      previous = byte;
    }
    out.length = length;
    this.depth = depth;
    this.inString = inString;
    this.previous = previous;
    return at;
  }

  private countLine(byte: number): void {
    if (byte === CR || (byte === LF && this.previous !== CR)) this.line++;
  }

  private fault(cause: string, remedy: string): InputError {
    const { file, line } = this;
    return new InputError(`${file}:${line}: ${cause}. ${remedy}.`, { file, line });
  }
}
