import type { Place } from '../failure.ts';
import type { Key } from '../rows/data.ts';

/** A job's input, as far as the leader knows it. */
export interface InputState {
  /** Batches accepted, and their bytes. */
  batches: number;
  bytes: number;
  /** The one batch of a job that is not a stream, while it arrives. */
  arriving?: { bytes: number; expectedBytes?: number };
  closed: boolean;
}

export interface StageProgress {
  /** The same as the label of its tasks. */
  label: string;
  state: 'waiting' | 'running' | 'done';
  /** From 0 to 1; left out while the total is unknown. */
  fraction?: number;
}

export interface StepProgress {
  recordsIn: number;
  recordsOut: number;
  counters: Record<string, number>;
  /** Committed tasks that ran the step. */
  tasks: number;
}

/** What people see of a job's committed work. */
export interface Progress {
  /** The results cover exactly this many batches, which hold `throughBytes` bytes. */
  through: number;
  throughBytes: number;
  /** Of the whole job, or of a stream's batches in hand; left out while the total is unknown. */
  fraction?: number;
  files: number;
  /** Bytes of text mapped, after any unpacking. */
  mappedBytes: number;
  stages: StageProgress[];
  steps: Record<string, StepProgress>;
  /** Bytes are known for a topic that is an input, a result or a shuffle. Other records stay in memory. */
  topics: Record<string, { records: number; bytes?: number }>;
  /** The first 100 of each, and how many there were. */
  skippedRecords: { count: number; shown: (Place & { reason: string })[] };
  skippedFiles: { count: number; shown: { file: string; reason: string }[] };
  /** The leading rows so far, for a step that sums numbers and sets an order. Provisional: counts may be low. */
  preview: { key: Key; value: number }[];
}
