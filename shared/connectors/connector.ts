import type { FileFault } from '../formats/faults.ts';
import type { Failure, Place } from '../model/failure.ts';
import type { InputBatch } from '../model/input.ts';
import type { InputCursor, Prepared } from '../model/input-cursor.ts';
import type { Chunk, InputOptions } from '../model/input-options.ts';
import type { JobSpec } from '../model/job.ts';
import type { FollowPosition } from '../model/place.ts';
import type { BlobIo } from '../store/blob-io.ts';
import type { Extent } from '../store/extent.ts';
import { withCollections } from './mongodb/connector.ts';
import type { Pass } from './pass.ts';
import type { PlaceAccess } from './places/access.ts';
import { uploadConnector } from './upload/connector.ts';

/** A small description of one part of an input. The planner knows only its size and its place in the order. */
export interface Split {
  size: number;
  /** True if several tasks can share it, by `enter`. Any other split is opened whole, by the task in whose range it starts. */
  isDivisible?: boolean;
}

/** Reads one input of a job from the place where it lives. */
export interface Connector<S extends Split = Split> {
  /** Lists the next splits of the input and stores the list. The next call goes on from the cursor that it returns. */
  listSplits(request: ListRequest): Promise<Prepared>;
  /** Reads a list that `listSplits` stored, in input order. Splits that end by position `from` of the list may come as bare sizes. */
  readSplitList(list: Extent, from?: number): Iterable<S>;
  /** Reads the chunks of one split. */
  open(split: S): Iterable<Chunk> | AsyncIterable<Chunk>;
  /** Maps a task's part of a divisible split, which starts at `position`. */
  enter?(split: S, position: number, pass: Pass): Promise<void>;
  /** Looks for more faulty files from batch `from` on, so that the job's failure can name them all. */
  explain(fault: FileFault, request: ListRequest & { from: number }): Promise<Failure>;
}

export interface ListRequest {
  /** Left out at the start of a job. */
  cursor?: InputCursor;
  /** The number of the last batch to list. Only that one can still be arriving. */
  through: number;
  /** True if no batch will follow that one. */
  closes?: boolean;
  /** In a stream: where it starts to follow a collection, if another stage has listed that. */
  followStartOf?(place: number): FollowPosition | undefined;
  /** An unused blob folder, for everything that the call writes. */
  folder: string;
  /** Must be called often, since that shows that the task is alive. True asks the call to return as soon as it can. */
  shouldStop(): boolean;
}

/** The parts of a task's context that connectors use. */
export interface ConnectorContext {
  job: Pick<JobSpec, 'chunkSize' | 'limits' | 'stream' | 'places'>;
  io: BlobIo;
  batch(number: number): InputBatch;
  places: PlaceAccess;
  /** Adds one to a counter of the step that reads the input. */
  count?(counter: string): void;
  /** Reports a bad record of that step. It throws unless the job may skip one more. */
  reject?(reason: string, place: Place): void;
}

/** Gives the connector for the job's input of this name. */
export const connectorFor = (context: ConnectorContext, input: string, format: InputOptions): Connector =>
  withCollections(context, input, format, uploadConnector(context, input, format));
