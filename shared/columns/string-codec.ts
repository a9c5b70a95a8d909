import { type ByteReader, ByteWriter, SLACK_BYTES, wordAt } from './bytes.ts';

// A string is stored as UTF-8 and ends with a zero byte, so that byte order is code point order.
// U+0000 and U+0001 become 1 1 and 1 2. Half a surrogate pair takes three bytes like its neighbours, so
// that two strings which differ never become one key.

const ESCAPE = 1;
/** Up to this length, a loop is quicker than the calls into native code. */
const SHORT_LENGTH = 64;
/** The same for making a string. */
const SHORT_ASCII_LENGTH = 16;
/** Up to this length, room is made for the longest that a string could be, and it is not measured. */
const UNMEASURED_LENGTH = 1 << 12;

const isPlainUtf8 = (text: string): boolean => !text.includes('\0') && !text.includes('\x01') && text.isWellFormed();

/**
 * V8 has a dozen kinds of string, and a user's code emits many of them. Where more than four meet, it looks up
 * `text.charCodeAt` and `text.length` afresh each time, which takes longer than the rest of a loop over characters.
 */
export const codeAt = (text: string, at: number): number => String.prototype.charCodeAt.call(text, at);

export function writeString(out: ByteWriter, text: string): void {
  const { length } = text;
  if (length > SHORT_LENGTH && isPlainUtf8(text)) {
    const mostBytes = length > UNMEASURED_LENGTH ? Buffer.byteLength(text) : length * 3;
    out.length += out.reserve(mostBytes).write(text, out.length);
    out.byte(0);
    return;
  }
  const bytes = out.reserve(length * 3 + 1);
  let at = out.length;
  for (let i = 0; i < length; i++) {
    let code = codeAt(text, i);
    if (code < 0x80) {
      if (code <= ESCAPE) {
        bytes[at++] = ESCAPE;
        code++;
      }
      bytes[at++] = code;
      continue;
    }
    if (code >= 0xd800) code = text.codePointAt(i) as number;
    if (code < 0x800) bytes[at++] = 0xc0 | (code >> 6);
    else {
      if (code < 0x10000) bytes[at++] = 0xe0 | (code >> 12);
      else {
        bytes[at++] = 0xf0 | (code >> 18);
        bytes[at++] = 0x80 | ((code >> 12) & 0x3f);
        i++;
      }
      bytes[at++] = 0x80 | ((code >> 6) & 0x3f);
    }
    bytes[at++] = 0x80 | (code & 0x3f);
  }
  bytes[at++] = 0;
  out.length = at;
}

const NAME_SLOTS = 128;
/** Short names lately written, with their stored form and its length. */
const writtenNames = new Array<string | undefined>(NAME_SLOTS).fill(undefined);
const writtenBytes = new ByteWriter(NAME_SLOTS * SLACK_BYTES);
const writtenLengths = new Uint8Array(NAME_SLOTS);

/** `writeString` for the name of a field. It is quicker if the last name with the same `place` was the same. */
export function writeName(out: ByteWriter, name: string, place: number): void {
  const slot = place & (NAME_SLOTS - 1);
  if (writtenNames[slot] === name) {
    const from = slot * SLACK_BYTES;
    out.append(writtenBytes.view, from, from + writtenLengths[slot]);
    return;
  }
  const start = out.length;
  writeString(out, name);
  if (out.length - start > SLACK_BYTES) return;
  writtenNames[slot] = name;
  writtenLengths[slot] = out.length - start;
  writtenBytes.length = slot * SLACK_BYTES;
  writtenBytes.append(out.view, start, out.length);
}

/** Where the stored string at `start` ends, with its zero. `view` is a `ByteWriter`'s. */
export function storedStringEnd(view: DataView, start: number): number {
  for (let at = start; ; at += 4) {
    const word = view.getInt32(at, true);
    // The lowest bit that this sets is the top one of the first zero byte.
    const zeros = ((word - 0x01010101) | 0) & ~word & 0x80808080;
    if (zeros !== 0) return at + 4 - (Math.clz32(zeros & (0 - zeros)) >> 3);
  }
}

/** Whether these bytes are ASCII with no control character, and so are stored as they are. `view` is a `ByteWriter`'s. */
export function isPlainAscii(view: DataView, start: number, end: number): boolean {
  let seen = 0;
  for (let at = start; at < end; at += 4) {
    // Bytes past the end are read as letters. Subtracting spaces sets the top bit of a control character.
    const word = wordAt(view, at, end) | (end - at < 4 ? 0x41414141 >>> ((end - at) << 3) : 0);
    seen |= word | (word - 0x20202020);
  }
  return (seen & 0x80808080) === 0;
}

/** Whether all of some valid UTF-8 is stored as it is. */
export const isStoredAsIs = (utf8: Buffer): boolean => !utf8.includes(0) && !utf8.includes(ESCAPE);

/** Whether the stored bytes at `at` are something other than UTF-8. */
export const isSpecial = (bytes: Buffer, at: number): boolean =>
  bytes[at] === ESCAPE || (bytes[at] === 0xed && bytes[at + 1] >= 0xa0);

/** Reads one character that `isSpecial`. */
export function readSpecial(reader: ByteReader): string {
  if (reader.byte() === ESCAPE) return String.fromCharCode(reader.byte() - 1);
  return String.fromCharCode(0xd000 | ((reader.byte() & 0x3f) << 6) | (reader.byte() & 0x3f));
}

export function readString(reader: ByteReader): string {
  const { bytes, at: start } = reader;
  let end = start;
  while (bytes[end] > ESCAPE && bytes[end] < 0x80) end++;
  if (bytes[end] !== 0) return readAnyString(reader);
  reader.at = end + 1;
  return end - start <= SHORT_ASCII_LENGTH
    ? shortAscii(bytes, start, end - start)
    : bytes.toString('latin1', start, end);
}

function readAnyString(reader: ByteReader): string {
  const { bytes } = reader;
  for (let text = ''; ; text += readSpecial(reader)) {
    let { at } = reader;
    while (bytes[at] > 0 && !isSpecial(bytes, at)) at++;
    text += utf8Text(bytes, reader.at, at);
    reader.at = at;
    if (bytes[at] > 0) continue;
    reader.at++;
    return text;
  }
}

/** Short ASCII names lately read, by a hash of their bytes. */
const knownNames = new Array<string>(256).fill('');
/** For each of those, the place of the name that last came after it. */
const nextSlots = new Uint8Array(knownNames.length);
let lastSlot = 0;

/** Moves the reader past a stored string if it is this ASCII text. */
function skipIf(reader: ByteReader, text: string): boolean {
  const { bytes, at } = reader;
  const { length } = text;
  for (let i = 0; i < length; i++) if (text.charCodeAt(i) !== bytes[at + i]) return false;
  if (bytes[at + length] !== 0) return false;
  reader.at = at + length + 1;
  return true;
}

/** `readString` for the name of a field. Names repeat, and a property is set far sooner by a string that V8 has seen. */
export function readName(reader: ByteReader): string {
  // Rows mostly have the same names in the same order.
  let slot = nextSlots[lastSlot];
  if (!skipIf(reader, knownNames[slot])) {
    const { bytes, at } = reader;
    let end = at;
    for (slot = 0; bytes[end] > 0; end++) slot = (slot * 31 + bytes[end]) & 0xff;
    nextSlots[lastSlot] = slot;
    if (!skipIf(reader, knownNames[slot])) {
      const name = readString(reader);
      if (name.length !== end - at || name.length > SHORT_LENGTH) return name;
      knownNames[slot] = name;
    }
  }
  lastSlot = slot;
  return knownNames[slot];
}

/** Compiles a call of `fromCharCode` for each short length, since V8 takes twice as long if the codes are spread from an array. */
function compileShortAscii(): (bytes: Buffer, start: number, length: number) => string {
  const codes = Array.from({ length: SHORT_ASCII_LENGTH }, (_, at) => `bytes[start + ${at}]`);
  const cases = codes.map((_, at) => `case ${at + 1}: return String.fromCharCode(${codes.slice(0, at + 1)});`);
  return new Function('bytes', 'start', 'length', `switch (length) { ${cases.join('')} } return '';`) as never;
}

const shortAscii = compileShortAscii();

/** Decodes UTF-8. Short ASCII, which most keys are, skips the call into native code. */
export function utf8Text(bytes: Buffer, start: number, end: number): string {
  if (end - start <= SHORT_ASCII_LENGTH) {
    let seen = 0;
    for (let at = start; at < end; at++) seen |= bytes[at];
    if (seen < 0x80) return shortAscii(bytes, start, end - start);
  }
  return bytes.toString('utf8', start, end);
}
