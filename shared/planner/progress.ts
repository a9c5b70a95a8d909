import { reportOn } from '../formats/table-parts.ts';
import type { Key } from '../model/data.ts';
import type { Place } from '../model/failure.ts';
import type { JobSpec } from '../model/job.ts';
import type { Attempt } from '../model/ledger.ts';
import { unfinishedOutputs } from '../model/output-state.ts';
import { type PlannerState, sinkName } from '../model/planner-state.ts';
import { joined, lengthOf, type Range } from '../model/ranges.ts';
import type { TableReport } from '../model/table-findings.ts';
import { countersIn, countOf, mergeStats, type TaskStats } from '../model/task-stats.ts';
import { emptyState, type Plan, planOf } from './plan.ts';
import { Rounds } from './rounds.ts';

interface StageProgress {
  /** The same as the label of its tasks. */
  label: string;
  state: 'waiting' | 'running' | 'done';
  /** From 0 to 1; left out while the total is unknown. */
  fraction?: number;
}

interface StepProgress {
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
  /** Of the whole job, or of the batches in a stream's current round; left out while the total is unknown. */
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
  /** How many records came too late for their windows. They are kept with the skipped ones. */
  lateRecords: number;
  skippedFiles: { count: number; shown: { file: string; reason: string }[] };
  /** How the first 20 tables were read. Those that left lines out come first. `more` sums up the others. */
  tables: { shown: TableReport[]; more: { files: number; leftOut: number } };
  /** The columns of numbers in which some cells had none. */
  missingValues: { step: string; column: string; count: number }[];
  /** The latest 100 batches that were dropped from a stream. */
  droppedBatches: number[];
  /** The top rows so far, for a step that sums numbers and sets an order. Their counts may still be too low. */
  preview: { key: Key; value: number }[];
}

/** Reading the input is nearly always most of a job's time. */
const INPUT_SHARE = 0.85;

/** Without `state`, it gives the progress of a job that has not started. Only the fractions take in what live `attempts` have done. */
export function progressOf(job: JobSpec, given?: PlannerState, attempts: readonly Attempt[] = []): Progress {
  const plan = planOf(job);
  const state = given ?? emptyState(plan);
  const rounds = new Rounds(job, plan, state);
  const stats = mergeStats(state.stages.map((stage) => stage.tally));
  const stages = plan.stages.map(({ label }, stage): StageProgress => {
    if (!state.round) return { label, state: state.rounds > 0 ? 'done' : 'waiting', fraction: Math.sign(state.rounds) };
    if (rounds.isDone(stage)) return { label, state: 'done', fraction: 1 };
    const end = rounds.expectedEnd(stage);
    const { covered: accepted, guesses = [] } = state.stages[stage];
    const covered = lengthOf(
      joined([...accepted, ...guesses.filter(({ output }) => output), ...liveRanges(attempts, stage)]),
    );
    const waiting = plan.stages[stage].sink && !rounds.isFed(stage);
    return {
      label,
      state: waiting ? 'waiting' : 'running',
      fraction: end === undefined ? undefined : covered / (end || 1),
    };
  });
  const mapped = state.stages.map(({ covered, extraBytes = 0 }, stage) =>
    plan.stages[stage].input ? lengthOf(covered) + extraBytes : 0,
  );
  return {
    through: state.through,
    throughBytes: state.throughBytes,
    fraction: overallFraction(plan, stages),
    files: state.files.files,
    mappedBytes: mapped.reduce((sum, bytes) => sum + bytes, 0),
    stages: [...stages, ...outputStages(job, state)],
    steps: Object.fromEntries(Object.keys(job.descriptor.steps).map((step) => [step, stepProgress(stats, step)])),
    topics: Object.fromEntries(
      Object.entries(job.descriptor.topics).map(([name, { consumers }]) => {
        const reader = plan.stages.findIndex(({ input }) => input?.topic === name);
        const counted = reader >= 0 ? state.stages[reader].tally : stats;
        const stored = [sinkName('result', name), sinkName('broadcast', name), sinkName('gather', consumers[0]?.step)];
        const written = stored.map((sink) => countOf(stats, 'written', sink)).find((bytes) => bytes > 0);
        return [name, { records: countOf(counted, 'topic', name), bytes: reader >= 0 ? mapped[reader] : written }];
      }),
    ),
    skippedRecords: {
      count: countOf(stats, 'skipped'),
      shown: stats.skipped.map(({ position: _, ...record }) => record),
    },
    lateRecords: countOf(stats, 'late'),
    skippedFiles: {
      count: state.files.skippedCount,
      shown: state.files.skipped.map(({ file, reason }) => ({ file, reason })),
    },
    // Each consumer of an input reads it for itself, but its files count once.
    tables: reportOn(
      Object.keys(job.descriptor.topics).flatMap(
        (topic) => state.stages[plan.stages.findIndex(({ input }) => input?.topic === topic)]?.tables ?? [],
      ),
    ),
    missingValues: (stats.findings ?? []).flatMap(({ step, name, missing }) =>
      missing ? { step, column: name, count: missing } : [],
    ),
    droppedBatches: state.droppedBatches ?? [],
    preview: stats.leaders,
  };
}

function outputStages(job: JobSpec, state: PlannerState): StageProgress[] {
  const unfinished = unfinishedOutputs(job, state);
  return (job.places?.outputs ?? []).map(({ result }, index) => {
    const label = `write ${result}`;
    if (state.rounds === 0) return { label, state: 'waiting', fraction: 0 };
    if (!unfinished.includes(index)) return { label, state: 'done', fraction: 1 };
    const { parts = [] } = state.outputs?.[index] ?? {};
    return { label, state: 'running', fraction: parts.filter(Boolean).length / (parts.length + 1) };
  });
}

/** The parts of their ranges that a stage's attempts have mapped, and have yet to commit. */
function liveRanges(attempts: readonly Attempt[], stage: number): Range[] {
  return attempts.flatMap(({ task: { spec }, covered = 0 }) =>
    spec.kind === 'range' && spec.stage === stage && !spec.counts
      ? [{ from: spec.from, to: spec.from + covered * (spec.to - spec.from) }]
      : [],
  );
}

function overallFraction(plan: Plan, stages: readonly StageProgress[]): number | undefined {
  const mean = (readsSink: boolean): number => {
    const some = stages.filter((_, stage) => Boolean(plan.stages[stage].sink) === readsSink);
    return some.reduce((sum, { fraction }) => sum + (fraction ?? 0), 0) / some.length;
  };
  if (stages.some(({ fraction }) => fraction === undefined)) return undefined;
  return Number.isNaN(mean(true)) ? mean(false) : mean(true) + (mean(false) - mean(true)) * INPUT_SHARE;
}

function stepProgress(stats: TaskStats, step: string): StepProgress {
  return {
    recordsIn: countOf(stats, 'in', step),
    recordsOut: countOf(stats, 'out', step),
    counters: countersIn(stats, step),
    tasks: countOf(stats, 'tasks', step),
  };
}
