import { InputError } from '../model/failure.ts';
import type { InputOptions } from '../model/input-options.ts';
import { messageOf } from '../platform/errors.ts';
import { StoreError } from '../store/store.ts';
import type { PackedFile } from './archives/archive.ts';
import { piecesOf, StreamedContent } from './content.ts';
import { type Converter, isWanted } from './converter.ts';
import { AS_CSV, CannotRead, type Unreadable, unreadable } from './faults.ts';
import { HEAD_BYTES } from './sniff.ts';
import { decodeText } from './text/decode.ts';
import { encodingsByFile, markedEncoding, withByteOrder } from './text/encoding.ts';

const AS_TABLE = 'Read it with a blueprint for tables, such as group, or save it as CSV (.csv)';

/**
 * Starts to convert a file. If it fails before it has given any text, this returns the reason, and the job may still
 * skip the file. A later failure is thrown by the content, as an `InputError`.
 */
export async function convert(
  converter: Converter,
  packed: PackedFile,
  options: InputOptions,
): Promise<StreamedContent | Unreadable> {
  const { what, holds } = converter;
  const { file, content } = packed;
  if (!isWanted(converter, options)) {
    return holds === 'table' ? unreadable(`${what}, not text`, AS_TABLE) : unreadable(`${what}, not a table`, AS_CSV);
  }
  async function* text(declared?: string, part?: Buffer): AsyncGenerator<string> {
    const head = part?.subarray(0, HEAD_BYTES) ?? content.read(0, await content.reach(HEAD_BYTES));
    const named = encodingsByFile(options.encoding)(file, declared);
    yield* decodeText(
      part ? [part] : piecesOf(content),
      markedEncoding(head.toString('latin1')) ?? withByteOrder(named, head),
      file,
    );
  }

  const library = await converter.load();
  let refusal: Unreadable | undefined;
  async function* pieces(): AsyncGenerator<Buffer> {
    let hasText = false;
    try {
      for await (const piece of library.convert({ ...packed, options, text })) {
        // This shows that the task is alive while a converter finds no text.
        packed.count('expandedBytes', 0);
        hasText ||= piece.length > 0;
        yield piece;
      }
    } catch (error) {
      const failure = explained(error, file, converter);
      if (hasText || failure === error) throw failure;
      refusal = reasonFor(error, converter);
    }
  }
  const converted = new StreamedContent(pieces());
  await converted.reach(1);
  return refusal ?? converted;
}

const reasonFor = (error: unknown, { what, holds }: Converter): Unreadable =>
  error instanceof CannotRead
    ? error.reason
    : unreadable(
        `${what} that is cut off or damaged (${messageOf(error)})`,
        `Download it again, or save it as ${holds === 'table' ? 'CSV' : 'plain text'}`,
      );

/** Blames the file for a library's error. Smelt's own errors stay as they are. */
export function explained(error: unknown, file: string, converter: Converter): Error {
  if (error instanceof InputError || error instanceof StoreError) return error;
  const { what, remedy } = reasonFor(error, converter);
  return new InputError(`${file} is ${what}. ${remedy}.`, { file });
}
