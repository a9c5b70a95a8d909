import type { MongoBinding, S3Binding } from '../platform/binding.ts';
import type { ParamValues } from './descriptor.ts';

interface Addressed {
  /** The place as the user wrote it, less any credentials and options. Messages and pages show this. */
  name: string;
  /** The connection that reaches it. Each instance looks this up among its own bound services. */
  connection?: string;
  /** For a place that was given by URL: its index among the `servers` of the job's secrets. */
  server?: number;
}

export interface CollectionPlace extends Addressed {
  kind: 'mongodb';
  /** Left out for a connection, whose binding names the database. */
  database?: string;
  collection: string;
}

export interface BucketPlace extends Addressed {
  kind: 's3';
  bucket: string;
  /** One key, a prefix that is empty or ends in `/`, or a glob. */
  key: string;
}

/** Data outside Smelt that a job reads or writes where it lives. A place holds no credentials. */
export type DataPlace = CollectionPlace | BucketPlace;

export type PlaceKind = DataPlace['kind'];

/** The address and credentials of the server behind a place. It is never shown, and no compute thread gets one. */
export type ServerOf<Place extends DataPlace> = { mongodb: MongoBinding; s3: S3Binding }[Place['kind']];

export type InputPlace<Place extends DataPlace = DataPlace> = Place & {
  /** The input of the blueprint that it feeds. */
  input: string;
};

/** A MongoDB cluster time. */
export interface ClusterTime {
  t: number;
  i: number;
}

/**
 * How far a stream has read a collection that it follows: through a time, through a change stream's resume token, or, in a
 * capped collection, through the document with this `{ _id }`, as BSON in base64. An id of `null` is the very start.
 */
export type FollowPosition = { time: ClusterTime } | { token: string } | { id: string | null };

export const OUTPUT_MODES = ['replace', 'merge', 'reduce'] as const;

export type OutputPlace<Place extends DataPlace = DataPlace> = Place & {
  /** The result that goes there. */
  result: string;
  /** Left out if the request gave none. */
  mode?: (typeof OUTPUT_MODES)[number];
  /** For an object, in place of the format that its name asks for. */
  format?: 'csv' | 'jsonl';
  /** Allows the result to replace what Smelt did not write, or the job's own input. */
  overwrite: boolean;
};

export interface JobPlaces {
  inputs: InputPlace[];
  outputs: OutputPlace[];
}

/** What a job needs and must not show. It is kept in a blob beside the job's input, and is removed with that. */
export interface JobSecrets {
  servers: ServerOf<DataPlace>[];
  /** The values of the parameters of type `secret`. */
  params: ParamValues;
}
