import { isUtf8 } from 'node:buffer';
import { readDataPage } from 'hyparquet/src/datapage.js';
import type { ColumnDecoder, Encoding, SchemaElement } from 'hyparquet/src/types.js';
import { ByteWriter } from '../../columns/bytes.ts';
import type { RawValue, ValueText } from './value-text.ts';

/** Values as UTF-8. Value `v` is `starts[v]` to `ends[v]` of `bytes`. */
export interface Texts {
  bytes: Buffer;
  starts: Int32Array;
  ends: Int32Array;
}

/** The values of a page that are not null. Numbers stay as they were decoded, since their texts would take more memory. */
export type PageValues = Texts | ArrayLike<RawValue>;

export const isTexts = (values: PageValues): values is Texts => 'starts' in values;

/** Decodes `count` values, which must have no levels before them. It may overwrite `bytes`, and point into them. */
export function decodeValues(
  bytes: Buffer,
  count: number,
  encoding: Encoding,
  element: SchemaElement,
  text: ValueText,
): PageValues {
  if (count === 0) return [];
  if (!text.write && element.type === 'BYTE_ARRAY' && encoding === 'PLAIN') return plainTexts(bytes, count);
  const header = {
    num_values: count,
    encoding,
    definition_level_encoding: encoding,
    repetition_level_encoding: encoding,
  };
  const decoder = { type: element.type, element, schemaPath: [] } as unknown as ColumnDecoder;
  // The library makes views of the whole buffer, so a page that is too short must not reach past its own bytes.
  const isWhole = bytes.byteOffset + bytes.length === bytes.buffer.byteLength;
  const values = readDataPage(isWhole ? bytes : new Uint8Array(bytes), header, decoder).dataPage as ArrayLike<RawValue>;
  if (text.units && values instanceof BigInt64Array) return asDoubles(values) ?? values;
  return text.write ? values : textsOf(values, text);
}

/** Converts the integers in their own memory, if doubles hold them all. Reading a bigint would make an object. */
function asDoubles({ buffer, byteOffset, length }: BigInt64Array): Float64Array | undefined {
  const halves = new Int32Array(buffer, byteOffset, length * 2);
  for (let high = 1; high < halves.length; high += 2) if (Math.abs(halves[high]) >= 1 << 20) return undefined;
  const doubles = new Float64Array(buffer, byteOffset, length);
  for (let at = 0; at < length; at++) doubles[at] = halves[at * 2 + 1] * 2 ** 32 + (halves[at * 2] >>> 0);
  return doubles;
}

export function textsOf(values: ArrayLike<RawValue>, { write = writeBytes }: ValueText): Texts {
  const out = new ByteWriter();
  const offsets = new Int32Array(values.length + 1);
  for (let value = 0; value < values.length; value++) {
    write(out, values[value]);
    offsets[value + 1] = out.length;
  }
  return { bytes: out.bytes, starts: offsets.subarray(0, -1), ends: offsets.subarray(1) };
}

/** Older programs do not mark a column as text, so any bytes are text if they can be. Others are given in base64. */
function writeBytes(out: ByteWriter, value: RawValue): void {
  const given = value as Uint8Array;
  const bytes = isUtf8(given) ? given : Buffer.from(Buffer.from(given).toString('base64'));
  out.reserve(bytes.length).set(bytes, out.length);
  out.length += bytes.length;
}

/** Each value has its length before it. The library would make an object for each, which takes far more time and memory. */
function plainTexts(bytes: Buffer, count: number): Texts {
  const starts = new Int32Array(count);
  const ends = new Int32Array(count);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let at = 0;
  for (let value = 0; value < count; value++) {
    const length = view.getUint32(at, true);
    // With the lengths blanked out, one call can check all the values.
    view.setUint32(at, 0);
    starts[value] = at + 4;
    at += 4 + length;
    ends[value] = at;
  }
  if (at > bytes.length) throw new Error('a value is longer than its page');
  if (isUtf8(bytes.subarray(0, at))) return { bytes, starts, ends };
  return textsOf(
    Array.from(starts, (start, value) => bytes.subarray(start, ends[value])),
    { kind: 'string' },
  );
}
