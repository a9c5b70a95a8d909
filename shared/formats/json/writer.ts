import { type ByteReader, type ByteWriter, Literal } from '../../columns/bytes.ts';
import { KeyTag, readKey } from '../../columns/key-codec.ts';
import { writeNumberText } from '../../columns/number-text.ts';
import { StringCopier } from '../../columns/string-copier.ts';
import { toJson } from '../../columns/text.ts';
import { atEnd, readValue, ValueTag } from '../../columns/value-codec.ts';
import type { Value } from '../../model/data.ts';
import { CountLines } from '../count-lines.ts';
import type { RowWriter } from '../format.ts';

// These write what `toJson` would, from the stored bytes: decoding a row first takes four times as long.
// Each moves the reader past what it writes. `view` is the reader's memory, as a `ByteWriter`'s.

const [QUOTE, COMMA, COLON] = Buffer.from('",:');
const strings = new StringCopier('"\\', (character) => JSON.stringify(character).slice(1, -1));
const BETWEEN = ',"value":';
const between = new Literal(BETWEEN);

/** Writes each row as `{"key":…,"value":…}`, with the given text before and after it. */
export function jsonRowWriter(out: ByteWriter, before: string, after: string): RowWriter {
  const [opening, closing] = [`${before}{"key":`, `}${after}`];
  const [open, close] = [new Literal(opening), new Literal(closing)];
  return {
    counts: new CountLines(strings, [`${opening}"`, `"${BETWEEN}`, closing]),
    writeRow(cursor, view) {
      const reader = cursor.atKey();
      open.writeTo(out);
      writeJsonKey(out, reader, view);
      between.writeTo(out);
      writeJsonValue(out, reader, view);
      close.writeTo(out);
    },
  };
}

export function writeJsonKey(out: ByteWriter, reader: ByteReader, view: DataView): void {
  const tag = reader.bytes[reader.at];
  if (tag === KeyTag.string) {
    reader.at++;
    writeJsonString(out, reader, view);
  } else if (tag === KeyTag.tuple) {
    out.utf8('[');
    for (const first = ++reader.at; reader.bytes[reader.at] !== KeyTag.end; writeJsonKey(out, reader, view))
      if (reader.at > first) out.byte(COMMA);
    reader.at++;
    out.utf8(']');
  } else writeScalar(out, readKey(reader));
}

export function writeJsonValue(out: ByteWriter, reader: ByteReader, view: DataView): void {
  const tag = reader.bytes[reader.at];
  if (tag === ValueTag.string || tag === ValueTag.array || tag === ValueTag.object) {
    reader.at++;
    if (tag === ValueTag.string) writeJsonString(out, reader, view);
    else writeItems(out, reader, view, tag === ValueTag.object);
  } else writeScalar(out, readValue(reader));
}

function writeScalar(out: ByteWriter, value: Value): void {
  if (typeof value === 'number') writeNumberText(out, value);
  else out.utf8(typeof value === 'object' && value !== null ? toJson(value) : String(value));
}

function writeItems(out: ByteWriter, reader: ByteReader, view: DataView, haveNames: boolean): void {
  out.utf8(haveNames ? '{' : '[');
  for (const first = reader.at; !atEnd(reader); writeJsonValue(out, reader, view)) {
    if (reader.at > first) out.byte(COMMA);
    if (!haveNames) continue;
    writeJsonString(out, reader, view);
    out.byte(COLON);
  }
  out.utf8(haveNames ? '}' : ']');
}

function writeJsonString(out: ByteWriter, reader: ByteReader, view: DataView): void {
  out.byte(QUOTE);
  strings.copy(out, reader, view);
  out.byte(QUOTE);
}
