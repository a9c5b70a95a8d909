// zstd, bzip2 and xz, by their own reference decoders as the package compress-utils compiles them to WebAssembly. Its
// JavaScript gives all the output of a piece of input at once, which can be gigabytes, so its C interface is called instead.
import { InputError } from '../../model/failure.ts';
import { messageOf } from '../../platform/errors.ts';
import type { Content } from '../content.ts';
import { libraryFile } from '../library-files.ts';
import { type ArchiveEntry, damaged, type PackedFile } from './archive.ts';
import { soleEntry } from './compressed.ts';

/** The library's number for each. */
const ALGORITHMS = { zstd: 0, bz2: 3, xz: 5 };
const [OK, OUTPUT_IS_FULL] = [0, 3];
const ONE_STREAM = 1;
const INPUT_BYTES = 1 << 15;
const OUTPUT_BYTES = 1 << 18;
/** A decoder holds a window of its latest output, whose size the file sets. That of `xz -9` is 64 MB. */
const MOST_WINDOW_MB = 64;
/** The library reserves the next power of two above a window, and 16 MB besides. Only what it fills takes up memory. */
const MOST_RESERVED_BYTES = (2 * MOST_WINDOW_MB + 32) << 20;
/** A window of up to 16 MB fits beside a step's tables, and so does any window of which little is filled. */
const MOST_SHARING_BYTES = 64 << 20;
const SMALL_BYTES = 1 << 20;

type Algorithm = keyof typeof ALGORITHMS;

/** The arguments are numbers and addresses. At `length` is the room for output, which a call replaces with the amount. */
interface Library {
  memory: WebAssembly.Memory;
  _initialize(): void;
  cu_alloc(bytes: number): number;
  cu_free(address: number): void;
  cu_last_error(): number;
  cu_decompress(algorithm: number, input: number, bytes: number, output: number, length: number): number;
  cu_decompress_stream_create_ex(algorithm: number, flags: number, stream: number): number;
  cu_decompress_stream_eof(stream: number): number;
  cu_decompress_stream_unused(stream: number, bytes: number, length: number): number;
  cu_decompress_stream_destroy(stream: number): void;
  cu_decompress_stream_write(stream: number, input: number, bytes: number, output: number, length: number): number;
  cu_decompress_stream_finish(stream: number, output: number, length: number): number;
}

const modules: Partial<Record<Algorithm, WebAssembly.Module>> = {};

/** Each file gets an instance of its own, since an instance never gives back memory. */
async function instantiate(name: Algorithm): Promise<Library> {
  const path = `compress-utils/dist/algorithms/${name}/decompress/${name}.wasm`;
  modules[name] ??= new WebAssembly.Module(new Uint8Array(libraryFile(path)));
  // bzip2's C library asks which files are open, and is told that there are none.
  const BAD_FILE = 8;
  const system = new Proxy({}, { get: () => (): number => BAD_FILE });
  const { exports } = await WebAssembly.instantiate(modules[name], { wasi_snapshot_preview1: system });
  const library = exports as unknown as Library;
  library._initialize();
  return library;
}

/** Gives a function that fills `into` from a piece of zstd whose size is known, as a page of Parquet's is. */
export async function zstdDecoder(): Promise<(packed: Buffer, into: Buffer) => void> {
  const library = await instantiate('zstd');
  const memory = (): Buffer => Buffer.from(library.memory.buffer);
  return (packed, into) => {
    const length = library.cu_alloc(4 + packed.length + into.length);
    const [input, output] = [length + 4, length + 4 + packed.length];
    memory().writeUInt32LE(into.length, length);
    memory().set(packed, input);
    const status = library.cu_decompress(ALGORITHMS.zstd, input, packed.length, output, length);
    if (status !== OK || memory().readUInt32LE(length) !== into.length) throw new Error('a page is not valid zstd');
    memory().copy(into, 0, output);
    library.cu_free(length);
  };
}

/** Decodes streams that follow one another, with any zeros between them, as the usual tools do. */
class Decoder {
  private readonly input: number;
  private readonly output: number;
  /** Room for two numbers that a call gives back. */
  private readonly results: number;
  /** The address of the current stream, or 0 between two. */
  private stream = 0;

  constructor(
    private readonly library: Library,
    private readonly algorithm: number,
  ) {
    [this.input, this.output, this.results] = [INPUT_BYTES, OUTPUT_BYTES, 8].map((bytes) => library.cu_alloc(bytes));
  }

  get memory(): Buffer {
    return Buffer.from(this.library.memory.buffer);
  }

  *write(bytes: Buffer): Generator<Buffer> {
    const { library, input, output, results } = this;
    for (let rest = bytes; rest.length > 0; ) {
      if (this.stream === 0) {
        const start = rest.findIndex((byte) => byte !== 0);
        if (start < 0) return;
        rest = rest.subarray(start);
        this.check(library.cu_decompress_stream_create_ex(this.algorithm, ONE_STREAM, results));
        this.stream = this.memory.readUInt32LE(results);
      }
      const length = rest.copy(this.memory, input);
      yield* this.drain((isFirst) =>
        library.cu_decompress_stream_write(this.stream, input, isFirst ? length : 0, output, results),
      );
      if (!library.cu_decompress_stream_eof(this.stream)) return;
      library.cu_decompress_stream_unused(this.stream, results, results + 4);
      rest = rest.subarray(length - this.memory.readUInt32LE(results + 4));
      library.cu_decompress_stream_destroy(this.stream);
      this.stream = 0;
    }
  }

  *end(): Generator<Buffer> {
    const { library, stream, output, results } = this;
    if (stream !== 0) yield* this.drain(() => library.cu_decompress_stream_finish(stream, output, results));
  }

  private *drain(call: (isFirst: boolean) => number): Generator<Buffer> {
    for (let status = OUTPUT_IS_FULL, calls = 0; status === OUTPUT_IS_FULL; calls++) {
      this.memory.writeUInt32LE(OUTPUT_BYTES, this.results);
      status = this.check(call(calls === 0));
      const { memory, output } = this;
      yield Buffer.from(memory.subarray(output, output + memory.readUInt32LE(this.results)));
    }
  }

  private check(status: number): number {
    if (status === OK || status === OUTPUT_IS_FULL) return status;
    const message = this.memory.subarray(this.library.cu_last_error());
    throw new Error(message.toString('utf8', 0, message.indexOf(0)));
  }
}

/** `note` is told how much memory the decoder has reserved. */
async function* decompress(
  name: Algorithm,
  content: Content,
  file: string,
  note: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  const decoder = new Decoder(await instantiate(name), ALGORITHMS[name]);
  try {
    for (let at = 0, size = 0, hasEnded = false; !hasEnded; ) {
      // The first pieces are small, so that it soon shows how fast the file expands.
      const end = await content.reach(at + Math.min(INPUT_BYTES, 64 + Math.floor(at / 16)));
      const bytes = Buffer.from(content.read(at, end));
      content.release(end);
      hasEnded = end === at;
      at = end;
      for (const piece of hasEnded ? decoder.end() : decoder.write(bytes)) {
        size += piece.length;
        note(decoder.memory.length);
        if (size > MOST_WINDOW_MB << 20 && decoder.memory.length > MOST_RESERVED_BYTES) throw windowTooLarge(file);
        yield piece;
      }
    }
  } catch (error) {
    // These are the words of zstd, and the number of xz, for a window that is larger than they allow.
    throw /too much memory|lzma_ret 6/.test(messageOf(error)) ? windowTooLarge(file) : damaged(file, error);
  }
}

function windowTooLarge(file: string): InputError {
  const remedy = 'Pack it again at a lower level, and without --long or --ultra';
  return new InputError(`${file} is packed with a window of over ${MOST_WINDOW_MB} MB. ${remedy}.`, { file });
}

/** A file in one of these forms holds one file, which is all of its streams joined together. */
export function compressedWith(name: Algorithm): { entries(packed: PackedFile): AsyncIterable<ArchiveEntry> } {
  return {
    entries(packed) {
      let reservedBytes = 0;
      const note = (bytes: number): void => {
        reservedBytes = bytes;
      };
      const needsRoom = async (content: Content): Promise<boolean> =>
        (await content.reach(SMALL_BYTES)) === SMALL_BYTES && reservedBytes > MOST_SHARING_BYTES;
      return soleEntry(packed, (content) => decompress(name, content, packed.file, note), needsRoom);
    },
  };
}
