import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

/** Holds the inputs and Spark. After changing how an input is made, delete its files here. */
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'smelt-bench');

/** Gives the path of an input of about this size. */
export type Input = (bytes: number) => string;

const LINES_A_PIECE = 10_000;

export function cachedFile(name: string, pieces: () => Iterable<Buffer | string>): string {
  const file = join(CACHE, name);
  if (existsSync(file)) return file;
  console.error(`  making ${file}`);
  mkdirSync(dirname(file), { recursive: true });
  const draft = openSync(`${file}.draft`, 'w');
  for (const piece of pieces()) writeFileSync(draft, piece);
  closeSync(draft);
  renameSync(`${file}.draft`, file);
  return file;
}

/** An input that is the start of endless text, up to the first line end at or after its size. */
export function startOf(name: string, endless: () => Iterable<Buffer>): Input {
  return (bytes) =>
    cachedFile(name.replace('.', `-${bytes}.`), function* () {
      let left = bytes;
      for (const piece of endless()) {
        if (piece.length >= left) return yield piece.subarray(0, piece.indexOf('\n', left - 1) + 1);
        left -= piece.length;
        yield piece;
      }
    });
}

/** Lines, joined into pieces. */
export function* linesOf(line: (index: number) => string, count = Number.POSITIVE_INFINITY): Generator<Buffer> {
  for (let start = 0; start < count; start += LINES_A_PIECE) {
    const lines = Array.from({ length: Math.min(LINES_A_PIECE, count - start) }, (_, index) => line(start + index));
    yield Buffer.from(`${lines.join('\n')}\n`);
  }
}
