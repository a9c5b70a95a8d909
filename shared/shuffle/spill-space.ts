import type { ByteWriter } from '../columns/bytes.ts';
import type { Run } from '../model/run.ts';
import type { BlobIo } from '../store/blob-io.ts';
import { RunWriter } from './run.ts';

/** A smaller block is not worth a request of the store. */
const LEAST_BLOCK_BYTES = 32 << 10;

/**
 * How many blocks a sorted run of this size should have, if `readers` tasks will share it. Where it is large enough, each of them
 * gets a whole number of blocks. Runs of like keys are then cut at like places, so a reader fetches little that is not its own.
 */
export function blockCountOf(bytes: number, readers: number, blockBytes: number): number {
  const even = readers * Math.ceil(bytes / readers / blockBytes);
  return Math.max(1, Math.min(even, Math.floor(bytes / Math.min(LEAST_BLOCK_BYTES, blockBytes))));
}

/** Where one attempt writes. */
export class SpillSpace {
  /** How often a buffer was written out because it was full. */
  spills = 0;
  private failure: { error: unknown } | undefined;

  constructor(
    readonly io: BlobIo,
    /** Returns a folder that has never been used. */
    readonly newFolder: () => string,
    readonly blockBytes: number,
    /** How many tasks are expected to share out each sorted run. */
    readonly readers = 1,
  ) {}

  newRun(): RunWriter {
    return new RunWriter(this.io, this.newFolder(), this.blockBytes);
  }

  /** Does work that loses rows if it throws. That happens within `emit`, where a step could catch the error, so it is kept for `check`. */
  guarded<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw this.failed(error);
    }
  }

  /** Notes what guarded work threw, and returns it. */
  failed(error: unknown): unknown {
    this.failure ??= { error };
    return error;
  }

  /** Throws what any `guarded` work threw. */
  check(): void {
    if (this.failure) throw this.failure.error;
  }
}

/** Takes rows in input order and writes runs. Earlier rows go in earlier runs. */
export interface Collector {
  finish(): Run[];
}

/** To add a row: `begin`, write its key, note the writer's length, write its value, and `end` with that length. */
export interface RowBuffer extends Collector {
  /** Also drops a row that was begun and never ended. */
  begin(): ByteWriter;
  end(valueStart: number): void;
}
