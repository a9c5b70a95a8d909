import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { type Descriptor, inputsOf } from '../../shared/model/descriptor.ts';
import type { InputFile } from '../../shared/model/input.ts';
import { free } from '../../shared/platform/free.ts';
import { HttpError } from '../api/http-error.ts';

/** One file of a body. Its bytes must be read to the end before the next part is asked for. */
export interface Part {
  file: Omit<InputFile, 'offset'>;
  bytes: AsyncIterable<Buffer>;
}

export interface Body {
  parts: AsyncIterable<Part> | Iterable<Part>;
  /** The parts hold at most this much. */
  mostBytes?: number;
}

export interface RawOptions {
  name?: string;
  input?: string;
  found?: boolean;
  continues?: InputFile['continues'];
  more?: boolean;
}

export const BODY_TYPES = ['*/*', 'multipart/form-data'];

/** A text field with one of these names was meant as an option, and would be counted as text. */
const OPTION_FIELD = /^(blueprint|wait|open|chunk-size|skip-bad|balancer|p\..+)$/;

export class BrokenBody extends HttpError {
  constructor(cause: string) {
    super(400, 'broken-body', `The upload is incomplete: ${cause}. Send the input again.`);
  }
}

const BROKEN_CONNECTION = 'its connection broke';

/** Leaves the request open if the reader stops early, so that a refusal can still be sent. */
export async function* bytesOf(stream: Readable, cause = BROKEN_CONNECTION): AsyncGenerator<Buffer> {
  try {
    yield* stream.iterator({ destroyOnReturn: false });
  } catch (error) {
    throw error instanceof HttpError ? error : new BrokenBody(cause);
  }
}

/**
 * As `bytesOf`, but a chunk is valid only until the next is asked for. Left to the garbage collector, the chunks of a
 * large upload cause one full collection after another.
 */
export async function* passingBytesOf(request: IncomingMessage): AsyncGenerator<Buffer> {
  for await (const chunk of bytesOf(request)) {
    yield chunk;
    if (chunk.length === chunk.buffer.byteLength) free(chunk);
  }
}

export function declaredBytes({ headers }: IncomingMessage): number | undefined {
  return headers['transfer-encoding'] ? undefined : Number(headers['content-length'] ?? 0);
}

/** Which input a file feeds, as the file table records it: nothing when the blueprint has only one. */
export function chooseInput(descriptor: Descriptor, asked: string | undefined, file: string): string | undefined {
  const inputs = inputsOf(descriptor);
  if (inputs.length === 1 && (asked ?? inputs[0]) === inputs[0]) return undefined;
  if (asked !== undefined && inputs.includes(asked)) return asked;
  const choice = asked === undefined ? 'names no input' : `is for the input ${JSON.stringify(asked)}`;
  const message =
    inputs.length === 0
      ? `${descriptor.name} makes its own records and takes no input. Leave out ${file}.`
      : `${file} ${choice}, and ${descriptor.name} has: ${inputs.join(', ')}. Name one with input=NAME, or as the multipart field.`;
  throw new HttpError(400, 'unknown-input', message);
}

export function readBody(request: IncomingMessage, descriptor: Descriptor, options: RawOptions): Body {
  const mostBytes = declaredBytes(request);
  if (/^multipart\/form-data\b/i.test(request.headers['content-type'] ?? '')) {
    if (options.more !== undefined) {
      throw new HttpError(400, 'misplaced-option', 'A multipart body holds whole files. Send a piece as a raw body.');
    }
    return { parts: formParts(request, descriptor, options), mostBytes };
  }
  return { parts: rawParts(passingBytesOf(request), descriptor, options), mostBytes };
}

/**
 * No bytes make no file, so an empty body suits a blueprint whatever its inputs. A piece of a file is kept even if it
 * is empty, since it may be the one that ends the file.
 */
export async function* rawParts(
  bytes: AsyncGenerator<Buffer>,
  descriptor: Descriptor,
  { name = 'input', input, found, continues, more }: RawOptions,
): AsyncGenerator<Part> {
  const first = await bytes.next();
  if (first.done && more === undefined) return;
  async function* all(): AsyncGenerator<Buffer> {
    if (!first.done) yield first.value;
    yield* bytes;
  }
  try {
    yield { file: { name, input: chooseInput(descriptor, input, name), found, continues, more }, bytes: all() };
  } finally {
    await bytes.return(undefined);
  }
}

async function* formParts(request: IncomingMessage, descriptor: Descriptor, raw: RawOptions): AsyncGenerator<Part> {
  const inputs = inputsOf(descriptor);
  for await (const { field, filename, stream } of await parseForm(request)) {
    const named = inputs.includes(field);
    if (filename === undefined && !named && OPTION_FIELD.test(field)) {
      throw new HttpError(400, 'misplaced-option', `Every form field is input. Put ${field} in the URL's query.`);
    }
    const name = filename || field || 'input';
    const asked = named ? field : (raw.input ?? (inputs.length === 1 ? undefined : field));
    yield { file: { name, input: chooseInput(descriptor, asked, name) }, bytes: bytesOf(stream, MALFORMED) };
  }
}

interface FormPart {
  field: string;
  filename?: string;
  stream: Readable;
}

const MALFORMED = 'its multipart body is cut off or malformed';

async function parseForm(request: IncomingMessage): Promise<AsyncIterable<FormPart>> {
  const { default: busboy } = await import('@fastify/busboy');
  const headers = { 'content-type': request.headers['content-type'] ?? '' };
  if (!/;\s*boundary=[^\s;]/i.test(headers['content-type'])) {
    const message = 'The multipart Content-Type names no boundary. Let your client set that header, as curl -F does.';
    throw new HttpError(400, 'broken-body', message);
  }
  // Text fields are streamed like files, so they have no limit of their own and their bytes stay unchanged.
  const parser = new busboy.Busboy({ headers, preservePath: true, isPartAFile: () => true });
  const parts = new Readable({ objectMode: true, read: (): unknown => request.resume() });
  let latest: Readable | undefined;
  const fail = (cause: string): void => {
    for (const stream of [latest, parts]) stream?.destroy(new BrokenBody(cause));
  };
  parts.on('error', () => {});
  parser.on('file', (field, stream, filename) => {
    latest = stream.on('error', () => fail(MALFORMED));
    if (!parts.push({ field, filename, stream })) request.pause();
  });
  parser.on('finish', () => parts.push(null)).on('error', () => fail(MALFORMED));
  if (request.destroyed) fail(BROKEN_CONNECTION);
  request.on('error', () => fail(BROKEN_CONNECTION)).pipe(parser);
  return parts;
}
