import { own } from '../platform/validation/options.ts';
import type { Extent } from '../store/extent.ts';
import type { EventTime } from './event-time.ts';
import type { Failure } from './failure.ts';
import type { InputCursor, SplitShape, Unpacked } from './input-cursor.ts';
import { extentsOf } from './input-cursor.ts';
import type { Guess, Mark } from './marks.ts';
import type { OutputState } from './output-state.ts';
import type { FollowPosition } from './place.ts';
import type { Range } from './ranges.ts';
import type { ColumnNames, ResultTable, Run } from './run.ts';
import type { TableTally } from './table-findings.ts';
import { emptyStats, MAX_SHOWN, type TaskStats } from './task-stats.ts';

/** A job's input, as far as the leader knows it. */
export interface InputState {
  /** Batches accepted, and their bytes. */
  batches: number;
  bytes: number;
  /** The one batch of a job that is not a stream, while it arrives. */
  arriving?: { bytes: number; expectedBytes?: number };
  closed: boolean;
  /** Only in a ledger: the runs of each of the job's `from`, once all of those are done. `bytes` then includes them. */
  results?: Run[][];
}

/** A stored list of splits. They fill this range of their stage's positions, which for an upload count stored bytes. */
export interface SplitList extends Range, SplitShape {
  index: Extent;
  chunks: number;
}

/** A run, and the range of its stage's positions that it covers. Spills of one task share a range. */
export interface Segment extends Range {
  run: Run;
  /** The windows that end by this instant have been taken out of it. */
  horizon?: number;
}

/** Names some neighbouring runs of a list: the first of them, and how many there are. */
export interface RunWindow {
  first: string;
  count: number;
}

export function windowIn(segments: readonly Segment[], { first, count }: RunWindow): Segment[] {
  const start = segments.findIndex(({ run }) => run.name === first);
  return start < 0 ? [] : segments.slice(start, start + count);
}

/** A merge of which only some ranges are committed. Its runs stay in their lane until its pieces have become one. */
export interface Merge extends RunWindow {
  sink: string;
  /** Set if it leaves out the windows that end by this instant. */
  horizon?: number;
  /** These are positions of the runs that it merges. */
  covered: Range[];
  pieces: Segment[];
}

export interface StageState {
  /** How many positions there are so far: bytes of input, ticks, or bytes of the sink that it reads. */
  end: number;
  /** The positions whose outputs are committed. */
  covered: Range[];
  /** For each sink that it writes, its runs in the order of their ranges. */
  lanes: Record<string, Segment[]>;
  merges?: Merge[];
  tally: TaskStats;
  /** How many positions the latest task covered per millisecond, and how long it then took to flush its buffers. */
  rate?: number;
  flushMs?: number;
  /** How long it took to get to its first record, and the share of its time after that which it spent reading. */
  startMs?: number;
  readShare?: number;
  cursor?: InputCursor;
  /** How many bytes of input had arrived when a prepare task last ran out of input. */
  starvedAt?: number;
  /** The split lists that are not yet covered by committed tasks. */
  spans: SplitList[];
  /** The marks from which a task may yet start, and the guesses that wait for a mark. */
  marks?: Mark[];
  guesses?: Guess[];
  /** A task has needed its line numbers. For the rest of the round, lines are counted first, and no map task guesses. */
  needsLines?: boolean;
  /** The ranges whose lines have been counted, and that are not yet covered. */
  counted?: Range[];
  /** Left out in a round that version 0.1.0 began. Its tasks divided a sink only between stored blocks, and so must the rest. */
  cutsSmallSink?: boolean;
  /** No task starts until the upload has been accepted. */
  awaitsUpload?: boolean;
  unpacked?: Unpacked[];
  tables?: TableTally;
  /** How many more bytes of text it has mapped than it has covered positions, as when it unpacks its input. */
  extraBytes?: number;
}

export interface FileTally {
  files: number;
  skippedCount: number;
  /** `position` puts the files of different tasks in input order. */
  skipped: { file: string; reason: string; position?: number }[];
}

export const noFiles = (): FileTally => ({ files: 0, skippedCount: 0, skipped: [] });

export function addFiles(tally: FileTally, { files, skippedCount, skipped }: FileTally): void {
  tally.files += files;
  tally.skippedCount += skippedCount;
  if (skipped.length === 0) return;
  const inOrder = [...tally.skipped, ...skipped].sort((a, b) => (a.position ?? 0) - (b.position ?? 0));
  tally.skipped = inOrder.slice(0, MAX_SHOWN);
}

/** What a stream's round changes, as it was before the round. */
export type Checkpoint = Pick<PlannerState, 'stages' | 'files'>;

/** Why a stream has paused. There is no `batch` if ticks, the closing of its input or an output are to blame. */
export interface Pause {
  batch?: number;
  failure: Failure;
  /** The result could not be written to a place. */
  isOutput?: boolean;
}

/** The rows that a round took out of a result, and those that it put in. */
export interface ResultChange {
  removed: Run[];
  added: Run[];
}

/**
 * A job goes in rounds, each of which takes the batches and ticks that have come and ends by publishing every result.
 * A stage that reads input or ticks adds to its runs in each round. A stage that reads a sink starts afresh,
 * unless it is updated.
 */
export interface Round {
  /** The last batch that it takes. */
  through: number;
  /** Set if it takes only one batch because the job has a watermark. Its fused task may go on to later rounds, up to this batch. */
  reach?: number;
  /** The bytes up to that batch, once it is accepted. */
  bytes?: number;
  /** The input was closed when it began, so it ends any file that is still arriving in pieces. */
  closes?: boolean;
  /** Small enough for one task to do all of it. */
  fused: boolean;
  /** Only in a stream, which can undo its round. */
  before?: Checkpoint;
  /** Its input is small beside the stream's state, and it notes what it changes. */
  incremental?: boolean;
  /** The stages that go through only the keys that its input has, or their partitions. */
  updates?: number[];
  /** Its one batch is being dropped, so nothing is mapped. */
  drops?: boolean;
}

/** Everything about a job's tasks that must outlive a leader. */
export interface PlannerState {
  input: InputState;
  round?: Round;
  /** Rounds published, and the batches and bytes that the results cover. */
  rounds: number;
  through: number;
  throughBytes: number;
  results: Record<string, ResultTable>;
  /** The records that were skipped, as far as they are kept. */
  skipped?: ResultTable;
  /** For each of the latest rounds, oldest first, what it changed in the results for which that is known. */
  changes?: Record<string, ResultChange>[];
  /** For each result that is kept in partitions, the runs that list them. */
  partitions?: Record<string, Run[]>;
  /** Each result's headings. Only a blueprint's code knows them, so the job's first task tells them. */
  columns?: Record<string, ColumnNames>;
  stages: StageState[];
  /** For each of the job's output places, once writing has begun. A stream has this only while it is writing. */
  outputs?: OutputState[];
  /** When a stream last finished writing to its places: how many rounds it had published, and batches accepted. */
  written?: { rounds: number; batches: number };
  files: FileTally;
  /** For each step that has a watermark. */
  eventTimes?: Record<string, EventTime>;
  /** A task ran out of memory, so each gets a worker to itself until the round ends. */
  roomy?: boolean;
  pause?: Pause;
  /** A round that ended at this batch has failed. Until the stream is past it, rounds take half of what is left. */
  suspect?: number;
  /** The job's `resumes` that has been acted on. */
  resumes?: number;
  /** The code may have changed since the results were published, so the next round works them out anew. */
  mayHaveNewCode?: boolean;
  /** A batch to drop. Its splits are still listed if they can be, so that a file in pieces goes on at the start of a record. */
  dropping?: { batch: number; isListed: boolean };
  /** The latest batches that were dropped. */
  droppedBatches?: number[];
}

export const emptyStage = (): StageState => ({ end: 0, covered: [], lanes: {}, tally: emptyStats(), spans: [] });

/** A sink's runs, in input order. */
export const runsOf = (state: PlannerState, sink: string): Run[] =>
  state.stages.flatMap((stage) => stage.lanes[sink] ?? []).map((segment) => segment.run);

export const bytesOf = (runs: readonly Run[]): number => runs.reduce((sum, run) => sum + run.bytes, 0);

export const rowsIn = (runs: readonly Run[]): number => runs.reduce((sum, run) => sum + run.rows, 0);

/** Counts the positions in these runs: one for each byte, but only one for a run with a `tie`, since it is not read. */
export const positionsOf = (runs: readonly Run[]): number =>
  runs.reduce((sum, run) => sum + (run.tie ? 1 : run.bytes), 0);

/** `jobs/JOB/ATTEMPT_N`, the unit in which blobs are swept. */
export const folderOf = (name: string): string => name.split('/', 3).join('/');

export const foldersOf = ({ name, folders = [] }: Run): string[] => [name, ...folders];

/** Where a stream starts to follow a collection. All the stages that have listed it agree on that. */
export const followStartOf = ({ stages }: PlannerState, place: number): FollowPosition | undefined =>
  stages.map(({ cursor }) => cursor?.followFrom?.[place]).find(Boolean);

/** What each round after the first `rounds` has done to a result, if all of that is known. */
export function changesSince(state: PlannerState, result: string, rounds: number): ResultChange[] | undefined {
  const log = state.changes ?? [];
  const count = state.rounds - rounds;
  const changes = log.slice(Math.max(0, log.length - count)).flatMap((change) => own(change, result) ?? []);
  return changes.length === count ? changes : undefined;
}

export const hasPartialFiles = ({ cursor }: StageState): boolean => (cursor?.partialFiles?.length ?? 0) > 0;

/** The runs that a job keeps once it has ended. */
export const publishedRuns = ({ results, skipped }: PlannerState): Run[] =>
  [...Object.values(results), ...(skipped ? [skipped] : [])].flatMap((table) => table.runs);

/** A round that may yet be undone needs what the stages had before it, too. */
const keptStages = ({ stages, round }: PlannerState): StageState[] => [...stages, ...(round?.before?.stages ?? [])];

/** The runs that the state names. It also reaches the parts of those that are concatenations. */
export const keptRuns = (state: PlannerState): Run[] => [
  ...publishedRuns(state),
  ...Object.values(state.partitions ?? {}).flat(),
  ...(state.changes ?? []).flatMap(Object.values<ResultChange>).flatMap(({ removed, added }) => [...removed, ...added]),
  ...keptStages(state).flatMap(({ lanes, merges = [], guesses = [] }) => [
    ...[...Object.values(lanes), ...merges.map(({ pieces }) => pieces)].flat().map(({ run }) => run),
    ...guesses.flatMap(({ output }) => Object.values(output?.runs ?? {}).flat()),
  ]),
];

/** The blob folders that the state names for the sake of its input. */
export const inputFolders = (state: PlannerState): string[] =>
  keptStages(state)
    .flatMap(({ cursor, spans }) => [...(cursor ? extentsOf(cursor) : []), ...spans.map(({ index }) => index)])
    .map(({ name }) => folderOf(name));

/** A place where rows are stored between stages. */
export type Sink =
  /** What a keyed step's `map` emits, by key. */
  | { kind: 'shuffle'; step: string; sorted: true }
  /** The records for a step with a grouped inlet: by fields, or in input order. `whole` is for one task. */
  | { kind: 'gather'; step: string; sorted: boolean; whole: boolean }
  /** The records of a topic that is grouped `all`. */
  | { kind: 'broadcast'; topic: string; sorted: false }
  /** A result's rows by the order that their step sets, on their way to its `result` sink. */
  | { kind: 'order'; topic: string; sorted: true }
  /** The partitions of a result, in order. */
  | { kind: 'partitions'; topic: string; sorted: false }
  | { kind: 'result'; topic: string; sorted: false };

/** Any stage may write the records that it skips to the sink of this name, until they take up this many bytes. */
export const SKIPPED = { sink: 'skipped:', mostBytes: 16 << 20, fields: ['file', 'line', 'reason', 'text'] };

export const sinkName = (kind: Sink['kind'], owner: string): string => `${kind}:${owner}`;
