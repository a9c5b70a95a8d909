import { randomUUID } from 'node:crypto';
import {
  accessSync,
  appendFileSync,
  closeSync,
  constants,
  createReadStream,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  realpathSync,
  rmSync,
  statSync,
} from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { UsageError, unreadable } from '../errors.ts';
import { CheckedReader, tailOf } from './rewrites.ts';

export interface LocalFile {
  name: string;
  /** A path, an open file, or a program's stream. */
  from: string | number | Readable;
  /** Unknown for a pipe. */
  size?: number;
  /** From `tailOf`, for a file with a size. */
  tail?: number;
  input?: string;
  found?: boolean;
}

const STANDARD_INPUT = '-';
const VERSION_CONTROL = ['.git', '.hg', '.svn'];

const STREAM_PIECE_BYTES = 1 << 16;

function* piecesOf(path: string, listed: LocalFile & { size: number }): Generator<Buffer> {
  const descriptor = openSync(path, 'r');
  try {
    for (const reader = new CheckedReader(descriptor, listed); !reader.done; ) {
      const piece = Buffer.allocUnsafe(STREAM_PIECE_BYTES);
      yield piece.subarray(0, reader.read(piece));
    }
  } finally {
    closeSync(descriptor);
  }
}

export function readAsStream(file: LocalFile): Readable {
  const { from, size } = file;
  if (from instanceof Readable) return from;
  if (typeof from === 'string' && size !== undefined) {
    return Readable.from(piecesOf(from, { ...file, size }), { objectMode: false });
  }
  if (typeof from === 'number') {
    return fstatSync(from).isFile()
      ? createReadStream('', {
          fd: from,
          autoClose: false,
          highWaterMark: 1 << 20,
          start: size === undefined ? undefined : 0,
        })
      : process.stdin;
  }
  if (!statSync(from).isFIFO()) return createReadStream(from);
  // A file stream would block a thread on a quiet pipe, and the process could then not exit.
  return new Socket({ fd: openSync(from, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** The files that INPUT arguments mean, in order. `inputs` names those of the blueprint, for `NAME=PATH`. */
export async function listFiles(args: string[], inputs: string[]): Promise<LocalFile[]> {
  const lists: LocalFile[][] = [];
  for (const arg of args.length > 0 ? args : [STANDARD_INPUT]) {
    const input = existsSync(arg) ? undefined : inputs.find((name) => arg.startsWith(`${name}=`));
    if (input === undefined && inputs.length > 1) {
      const form = inputs.map((name) => `${name}=PATH`).join(' ');
      throw new UsageError(`This blueprint has several inputs, so say which one each path feeds: ${form}`);
    }
    const files = await expand(input === undefined ? arg : arg.slice(input.length + 1));
    lists.push(inputs.length > 1 ? files.map((file) => ({ ...file, input })) : files);
  }
  return lists.flat();
}

async function expand(path: string): Promise<LocalFile[]> {
  if (path === STANDARD_INPUT) return [{ name: 'stdin', from: 0 }];
  if (existsSync(path) || !/[*?[{]/.test(path)) return filesAt(path);
  const { glob } = await import('tinyglobby');
  const matches = await glob(path, { expandDirectories: false, absolute: path.startsWith('/') });
  if (matches.length === 0) throw new UsageError(`No file matches ${path}. Check the pattern.`);
  return matches.sort().flatMap(filesAt);
}

/** A file, or all that a folder holds. */
export function filesAt(path: string): LocalFile[] {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return walk(path, [realpathSync(path)]);
    accessSync(path, constants.R_OK);
    // Files in /proc say that they are empty.
    return [stats.isFile() && stats.size > 0 ? sizedFile(path, stats.size) : { name: path, from: path }];
  } catch (error) {
    throw unreadable((error as NodeJS.ErrnoException).path ?? path, error);
  }
}

const sizedFile = (path: string, size: number): LocalFile => ({
  name: path,
  from: path,
  size,
  tail: tailOf(path, size),
});

/** Follows links, but not one back into a folder that it is already inside. */
function walk(folder: string, inside: string[]): LocalFile[] {
  return readdirSync(folder)
    .sort()
    .flatMap((entry): LocalFile[] => {
      const path = join(folder, entry);
      // Such a name is not UTF-8, and would otherwise pass for a dangling link.
      const stats = statSync(path, { throwIfNoEntry: entry.includes('\ufffd') });
      if (stats?.isFile()) return [{ ...sizedFile(path, stats.size), found: true }];
      if (!stats?.isDirectory() || VERSION_CONTROL.includes(entry)) return [];
      const real = realpathSync(path);
      return inside.includes(real) ? [] : walk(path, [...inside, real]);
    });
}

/** Reads a pipe to its end, to learn its size. The copy has no name, so it goes when this process does. */
export async function spool(file: LocalFile): Promise<LocalFile> {
  const path = join(tmpdir(), `smelt-${randomUUID()}`);
  const copy = openSync(path, 'wx+', 0o600);
  rmSync(path);
  let size = 0;
  for await (const chunk of readAsStream(file)) {
    appendFileSync(copy, chunk);
    size += chunk.length;
  }
  return { ...file, from: copy, size };
}
