// What the HTTP API answers, beside `JobView` (view.ts), `Status` (status.ts) and `Admission` (socket.ts).

import type { TokenListing } from '../model/access.ts';
import type { Descriptor } from '../model/descriptor.ts';
import type { Failure } from '../model/failure.ts';
import type { LogLine } from '../model/log.ts';
import type { Advice, TablePreview } from '../model/preview.ts';
import type { Admission } from './socket.ts';
import type { Status } from './status.ts';
import type { JobSummary, JobView } from './view.ts';

/** The body of every error, as `application/problem+json`. */
export interface ProblemDetails {
  title: string;
  status: number;
  /** Stable, such as `unknown-blueprint`. */
  code: string;
  /** The cause, then the remedy. */
  detail: string;
  /** The job that the request was about, and why it failed if it did. */
  job?: string;
  failure?: Failure;
}

export interface JobPage {
  jobs: JobSummary[];
  /** Pass it as `after` for older jobs. A search may give a short page that still has one. */
  next?: string;
}

export interface BatchReceipt {
  job: string;
  batch: number;
  /** The `Idempotency-Key` was known, and `batch` is the one that it made. */
  repeated: boolean;
}

export interface LogPage {
  lines: (LogLine & { attempt: string; worker: string })[];
  /** Pass it as `after` for the lines that follow, now or later. */
  after?: string;
  more: boolean;
}

export interface PageRow {
  /** Its place in the whole result, from 0. */
  number: number;
  /** One text for each column, exact. */
  cells: string[];
  /** Lossless as JSON text, though `JSON.parse` rounds large numbers. */
  key: unknown;
  value: unknown;
}

export interface RowPage {
  result: string;
  columns: string[];
  /** Of the whole result, whatever is searched or hidden. */
  rowCount: number;
  total?: number;
  through: number;
  rows: PageRow[];
  /** Pass it as `from` for the next page. */
  next?: number;
}

export interface BlueprintListing {
  /** What to pass as `blueprint`. */
  name: string;
  origin: 'built-in' | 'published';
  descriptor: Descriptor;
  /** These are set for a published blueprint. */
  version?: number;
  publishedAt?: number;
}

export interface BlueprintDetails extends BlueprintListing {
  /** Every version of the name, oldest first. A built-in has none. */
  versions: { version: number; publishedAt: number }[];
}

export interface BlueprintList {
  blueprints: BlueprintListing[];
}

export interface StoredAsset {
  hash: string;
}

export interface NewToken extends TokenListing {
  /** The secret, which is never shown again. */
  token: string;
}

export interface TokenList {
  tokens: TokenListing[];
}

export interface PreviewAnswer extends Omit<TablePreview, 'failure'> {
  /** Set if a job would fail on these rows. */
  advice?: Advice;
}

/** Values by name. Sizes are bytes, and durations milliseconds. */
export type Settings = Record<string, unknown>;

/** An OpenAPI 3.1 document. */
export type ApiDescription = Record<string, unknown>;

/** Every answer in JSON, by the name of its schema. After a change, renew the schemas: `npm test -- test/web/openapi -u`. */
export interface Answers {
  Admission: Admission;
  ApiDescription: ApiDescription;
  BatchReceipt: BatchReceipt;
  BlueprintDetails: BlueprintDetails;
  BlueprintList: BlueprintList;
  BlueprintListing: BlueprintListing;
  JobPage: JobPage;
  JobView: JobView;
  LogPage: LogPage;
  NewToken: NewToken;
  PreviewAnswer: PreviewAnswer;
  ProblemDetails: ProblemDetails;
  RowPage: RowPage;
  Settings: Settings;
  Status: Status;
  StoredAsset: StoredAsset;
  TokenList: TokenList;
}
