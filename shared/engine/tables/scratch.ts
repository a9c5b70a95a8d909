import type { BlobIo } from '../io.ts';
import { type Run, RunWriter } from '../rows/run.ts';
import { KeySorter } from './sort.ts';

/** Where one attempt writes. */
export class Scratch {
  readonly sorter = new KeySorter();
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
