import type { Extent } from '../store/extent.ts';
import type { Collection } from '../store/store.ts';
import type { Descriptor, ParamValues } from './descriptor.ts';
import type { Failure } from './failure.ts';
import type { InputLimits } from './input.ts';
import type { JobPlaces } from './place.ts';
import type { Run } from './run.ts';

export const BALANCERS = ['fair-weight', 'even-weight', 'even-size', 'spill-over'] as const;

export interface Balancer {
  name: (typeof BALANCERS)[number];
  /** For `spill-over`: the weight at which a worker counts as full. */
  limit?: number;
}

/** The result of an earlier job, as an input. It is read where it is stored, once that job is done. */
export interface ResultInput {
  job: string;
  result: string;
  /** The input of the blueprint that it feeds. */
  input: string;
  /** The name of the file of JSON Lines that it passes for. */
  file: string;
  /** Set for a child that arranges the result: the runs that it then had. The step gets their blocks as they are stored. */
  storedRuns?: Run[];
}

/** A job as the user requested it. Web writes this record, and afterwards changes it only to stop, share or resume the job. */
export interface Job {
  /** Ids sort by time of creation. */
  id: string;
  createdAt: number;
  /** What pages call it, in place of its input's name. */
  title?: string;
  /** The named token that made it. Left out for `SMELT_TOKEN`. */
  owner?: { id: string; name: string };
  /** Every token may see it. Otherwise only its owner and the admins may. */
  shared?: boolean;
  /** Set for a child job: the jobs whose data it reads, and the name of its record in `children` under each of them. */
  child?: { parents: string[]; key: string };
  /** The published blueprint that it runs, or `null` if it runs another kind. Release 0.1.0 left this out. */
  published?: { name: string; version: number } | null;
  descriptor: Descriptor;
  /** A user's blueprint, as `shared/blueprints/load.ts` takes it. Without it, `descriptor.name` is a built-in. */
  bundle?: Extent;
  params: ParamValues;
  sideFiles: Record<string, Extent>;
  /** The collections and objects that it reads and writes. */
  places?: JobPlaces;
  /** The results that it reads. They come before its places and its files. */
  from?: ResultInput[];
  /** Its `JobSecrets`, as JSON. Left out if it has none. */
  secrets?: Extent;
  /** Its input was left open, so results are published as batches are folded in. */
  stream: boolean;
  chunkSize?: number;
  skipBad: number;
  balancer: Balancer;
  limits: InputLimits;
  /** The id of its record in `requests`, if it was made with an idempotency key. */
  request?: string;
  /** How many pauses of the stream have been answered. Resuming may also change `skipBad` and the blueprint. */
  resumes?: number;
  /** The batch that the latest resumption asks to drop. */
  dropBatch?: number;
  /** Asks the leader to end the job: cancelled, or failed because its upload broke. */
  stop?: 'cancelled' | Failure;
}

export const jobs: Collection<Job> = { name: 'jobs' };

/** Reserves an idempotency key for one request. It is renewed while the request makes its job. */
export interface IdempotencyRecord {
  job: string;
  /** A digest of what was asked for. */
  asked: string;
  renewedAt: number;
}

export const requests: Collection<IdempotencyRecord> = { name: 'requests' };

/**
 * By `PARENT/KEY`, where the key stands for the work that was asked for. It is written before the child's own record, so
 * that whoever removes a parent finds every child.
 */
export const children: Collection<{ job: string }> = { name: 'children' };

/** Marks each job that the leader has yet to end. Web writes it before the job's own record. */
export const unfinished: Collection<{ markedAt: number }> = { name: 'unfinished' };

/** What the engine reads of a job. */
export type JobSpec = Pick<
  Job,
  | 'createdAt'
  | 'descriptor'
  | 'params'
  | 'sideFiles'
  | 'stream'
  | 'chunkSize'
  | 'resumes'
  | 'dropBatch'
  | 'skipBad'
  | 'limits'
  | 'places'
  | 'from'
>;
