import type { FileLayout, InputOptions } from '../model/input-options.ts';
import type { PackedFile } from './archives/archive.ts';
import type { StoredContent } from './content.ts';
import type { RowFile } from './typed-rows.ts';

/**
 * A kind of file that is turned into UTF-8 text before it is split, such as a PDF file. Its code is loaded only when
 * such a file is met. To add one, give it a line in `converters.ts`.
 */
export interface Converter {
  /** Names the kind, as in "it is a PDF file". */
  what: string;
  /** A step that reads text refuses a `table`, and a step that reads tables refuses a `document`. */
  holds: 'document' | 'table';
  /** `start` is the file's first `HEAD_BYTES`, a character for each byte, with no byte-order mark. */
  recognises?(start: string, file: string): boolean;
  /** For a kind that is a zip file inside: the path of an entry that shows it. */
  zipEntry?: RegExp;
  /** True if it is a text file too. It is then read as it is by a step that asks for the markup, or for a table. */
  isMarkup?: boolean;
  /** How the converted text is laid out. */
  layout?: FileLayout;
  /** `convert` gives the text in pieces of a bounded size. It may throw `CannotRead`, or any error of a library. */
  load(): Promise<{ convert(source: SourceFile): AsyncIterable<Buffer> }>;
  /** For a table that tasks can read from any row, with no text in between, if the file lies in the store. */
  loadRows?(): Promise<{
    openRows(file: string, content: StoredContent, options: InputOptions, isInFolder?: boolean): Promise<RowFile>;
  }>;
}

/** A file that is being converted. */
export interface SourceFile extends PackedFile {
  /** How the step reads its input. */
  options: InputOptions;
  /**
   * Reads a text file, or else `part` of it. It is in the encoding that it declares, unless a byte-order mark or the job
   * gives another.
   */
  text(declared?: string, part?: Buffer): AsyncIterable<string>;
}

export interface Convertible {
  kind: 'convertible';
  converter: Converter;
}

export const readsDocuments = ({ records }: InputOptions): boolean =>
  ['lines', 'paragraphs', 'file', 'text'].includes(records);

/** Whether a step that reads its input in this way takes the converter's text. */
export function isWanted({ holds, isMarkup }: Converter, options: InputOptions): boolean {
  return holds === (readsDocuments(options) ? 'document' : 'table') && !(isMarkup && options.markup);
}
