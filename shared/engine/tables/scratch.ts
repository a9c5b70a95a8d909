import type { BlobIo } from '../io.ts';
import type { ByteWriter } from '../rows/bytes.ts';
import { type Run, RunWriter } from '../rows/run.ts';

/** Where one attempt writes. */
export class Scratch {
  /** How often a table was written out because it was full. */
  spills = 0;

  constructor(
    readonly io: BlobIo,
    /** Returns a folder that has never been used. */
    readonly newFolder: () => string,
    private readonly blockBytes: number,
  ) {}

  newRun(): RunWriter {
    return new RunWriter(this.io, this.newFolder(), this.blockBytes);
  }
}

/** Takes rows in input order and leaves runs, the earlier rows in the earlier runs. */
export interface Collector {
  finish(): Run[];
}

/** To add a row: `begin`, write its key, note the writer's length, write its value, and `end` with that length. */
export interface RowBuffer extends Collector {
  /** Also drops a row that was begun and never ended. */
  begin(): ByteWriter;
  end(valueStart: number): void;
}
