// The inputs that a program gives to `Client.run`, turned into the files that are sent.
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { toJson } from '../../shared/columns/text.ts';
import { describe, type Value } from '../../shared/model/data.ts';
import { suggest } from '../../shared/platform/validation/suggest.ts';
import { UsageError } from '../errors.ts';
import { type LocalFile, listFiles, spool } from './inputs.ts';
import { Job, JobResult } from './job.ts';
import { namesPlace } from './places.ts';

/** Bytes or text in pieces, as a Node stream or a web stream gives them. */
export type ByteStream = AsyncIterable<Uint8Array | string>;

/** What `file` and `records` return. */
export class Content {
  constructor(readonly open: () => Promise<LocalFile>) {}
}

/** A string or a URL is a path, a folder, a glob or a place, as on the command line. */
export type Input = string | URL | ByteStream | Content | Job<unknown, unknown> | JobResult;

/** The inputs in order. Those of a blueprint with several inputs go by name. */
export type Inputs = Input | readonly Input[] | Readonly<Record<string, Input | readonly Input[]>>;

/** Records are sent in pieces of about this many characters, and no piece of a file has more bytes. */
const PIECE_LENGTH = 1 << 16;

/** A file that is not on disk. Its name shows in errors, and its extension may decide its format. */
export function file(name: string, content: string | Uint8Array | ByteStream): Content {
  const isWhole = typeof content === 'string' || content instanceof Uint8Array;
  return new Content(async () => (isWhole ? spool(streamed(name, [content])) : streamed(name, content)));
}

/** Records from an array or any other iterable. Strings are sent as lines, and other values as JSON Lines. */
export function records(values: Iterable<unknown> | AsyncIterable<unknown>): Content {
  return new Content(async () => {
    if (typeof values === 'string') throw new UsageError('records() takes a list. For text, use file(name, text).');
    if (Array.isArray(values)) {
      const areLines = values.length > 0 && values.every((value) => typeof value === 'string');
      return spool(recordFile(values, areLines));
    }
    // The first record decides between lines and JSON, since the others may never be all in memory.
    const rest = (async function* () {
      yield* values;
    })();
    const first = await rest.next();
    const all = (async function* () {
      if (!first.done) yield first.value;
      yield* rest;
    })();
    return recordFile(all, typeof first.value === 'string');
  });
}

function recordFile(values: Iterable<unknown> | AsyncIterable<unknown>, areLines: boolean): LocalFile {
  async function* pieces(): AsyncGenerator<string> {
    let piece = '';
    let number = 0;
    for await (const value of values) {
      piece += `${lineOf(value, ++number, areLines)}\n`;
      if (piece.length < PIECE_LENGTH) continue;
      yield piece;
      piece = '';
    }
    yield piece;
  }
  return streamed(areLines ? 'records.txt' : 'records.jsonl', pieces());
}

function lineOf(value: unknown, number: number, areLines: boolean): string {
  if (areLines && typeof value === 'string' && !value.includes('\n')) return value;
  if (areLines) throw new UsageError(`Record ${number} is not one line of text. Give each record as an object.`);
  const fault = faultIn(value);
  if (fault) throw new UsageError(`Record ${number} holds ${fault}, which JSON cannot carry. Convert it first.`);
  return toJson(value as Value);
}

/** Names the first part of a value that writing it as JSON would lose without a word. */
function faultIn(value: unknown): string | undefined {
  if (Array.isArray(value)) return value.map(faultIn).find(Boolean);
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : describe(value);
  if (typeof value === 'object' && value !== null) {
    if (value instanceof Map || value instanceof Set) return describe(value);
    return value instanceof Uint8Array ? undefined : faultIn(Object.values(value).filter((item) => item !== undefined));
  }
  return ['undefined', 'function', 'symbol'].includes(typeof value) ? describe(value) : undefined;
}

function streamed(name: string, content: Iterable<unknown> | AsyncIterable<unknown>): LocalFile {
  async function* pieces(): AsyncGenerator<Buffer> {
    for await (const given of content) {
      if (typeof given !== 'string' && !(given instanceof Uint8Array)) {
        throw new UsageError(`${name} gave ${describe(given)}, not bytes or text. Wrap it as records(…).`);
      }
      const bytes = Buffer.from(given);
      for (let at = 0; at < bytes.length; at += PIECE_LENGTH) yield bytes.subarray(at, at + PIECE_LENGTH);
    }
  }
  return { name, from: Readable.from(pieces()) };
}

const isStream = (input: unknown): input is ByteStream => Symbol.asyncIterator in Object(input);

export interface SortedInputs {
  files: LocalFile[];
  /** Each is `PLACE` or `NAME=PLACE`. */
  places: string[];
  /** The results of other jobs, as `from` takes them. */
  from: string[];
}

/** Finds the files, places and results that the inputs mean, in order. `names` are the blueprint's inputs. */
export async function sortInputs(inputs: Inputs, names: string[]): Promise<SortedInputs> {
  const isNamed = Object.getPrototypeOf(inputs ?? 0) === Object.prototype && !isStream(inputs);
  const lists: [name: string | undefined, given: unknown][] = isNamed ? Object.entries(inputs) : [[undefined, inputs]];
  const files: LocalFile[][] = [];
  const places: string[] = [];
  const from: string[] = [];
  for (const [name, given] of lists) {
    if (name !== undefined && !names.includes(name)) {
      throw new UsageError(`The blueprint has no input "${name}". ${suggest(name, names)}`);
    }
    for (const input of [given].flat()) {
      if (names.length === 0) throw new UsageError('The blueprint makes its own records, so give it no input.');
      if (name === undefined && names.length > 1) {
        throw new UsageError(`Give each input by name, as in { ${names.map((each) => `${each}: …`).join(', ')} }.`);
      }
      const topic = names.length > 1 ? name : undefined;
      const written = writtenAs(input);
      const prefix = topic ? `${topic}=` : '';
      if (input instanceof Job) from.push(prefix + input.id);
      else if (input instanceof JobResult) from.push(`${prefix}${input.job}/${input.name}`);
      else if (written !== undefined && namesPlace(written)) places.push(prefix + written);
      else files.push((await expand(written ?? input)).map((each) => ({ ...each, input: topic })));
    }
  }
  return { files: files.flat(), places, from };
}

/** The input as the command line would have it, if it is a path or a place. */
function writtenAs(input: unknown): string | undefined {
  if (input instanceof URL) return input.protocol === 'file:' ? fileURLToPath(input) : input.href;
  return typeof input === 'string' ? input : undefined;
}

async function expand(input: unknown): Promise<LocalFile[]> {
  if (typeof input === 'string') return listFiles([input], []);
  if (input instanceof Content) return [await input.open()];
  if (isStream(input)) return [streamed('path' in input ? basename(String(input.path)) : 'stream', input)];
  const kinds = 'a path, a place, a stream, a job, file(name, content) or records([…])';
  throw new UsageError(`An input is ${kinds}, and not ${describe(input)}.`);
}
