import type { Failure } from './failure.ts';

/** The most bytes of a file that a preview takes. */
export const MOST_SAMPLE_BYTES = 8 << 20;

/** Says which part of a file some bytes are: its start, and then its last `tail` bytes. */
export interface FileSample {
  file: string;
  /** Of the whole file. */
  size: number;
  tail: number;
}

export interface PreviewColumn {
  name: string;
  /** What its cells hold in the first rows. */
  kind: 'number' | 'date' | 'text';
}

/** The first rows of a table, as a step would read them. With neither `readAs` nor a failure, the sample was too small for its rows. */
export interface TablePreview {
  /** The table's own name, which in an archive is that of an entry. */
  file: string;
  /** Such as `CSV with semicolons, header on line 3`. */
  readAs?: string;
  columns: PreviewColumn[];
  rows: string[][];
  /** What the job would fail with, if these rows show it already. */
  failure?: Failure;
}

/** Gives a job other options. They are named as in a request: `p.NAME` or `skip-bad`. */
export interface Remedy {
  label: string;
  options: Record<string, string>;
}

/** A failure as a form shows it. */
export interface Advice {
  /** The cause, and then further lines, none of which names a flag of the command. */
  cause: string;
  details: string[];
  /** The options that it is about. */
  fields: string[];
  remedies: Remedy[];
}
