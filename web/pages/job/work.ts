import type { JobView } from '../../../shared/jobs/view.ts';
import { type LogLine, logs } from '../../../shared/model/log.ts';
import { SKIP_ALL } from '../../../shared/model/task-stats.ts';
import { formatDuration, formatSize } from '../../../shared/platform/units.ts';
import type { Store } from '../../../shared/store/store.ts';
import type { Commands } from '../commands.ts';
import { drawGraph } from '../drawings/graph.ts';
import { drawTimeline, type TimedAttempt } from '../drawings/timeline.ts';
import { count, number } from '../format.ts';

/** A graph that is wider is drawn from top to bottom, as it always is on a phone. */
const CARD_WIDTH = 1060;
const LOG_RECORDS = 20;
const LOG_LINES = 500;

interface Fact {
  name: string;
  value: string;
}

function timedAttempts({ timeline, attempts }: JobView, now: number): TimedAttempt[] {
  const running = attempts.map((attempt): TimedAttempt => ({ ...attempt, outcome: 'running', endedAt: now }));
  return [...timeline, ...running].map((attempt) => ({ ...attempt, worker: attempt.workerName ?? attempt.worker }));
}

/** A pipeline's facts are named with their step. */
const labelOf = ({ descriptor }: JobView, step: string, name: string): string =>
  Object.keys(descriptor.steps).length > 1 ? `${step}.${name}` : name;

function parametersOf(job: JobView): Fact[] {
  const { balancer, chunkSize, skipBad, sideFiles } = job.options;
  const declared = Object.entries(job.descriptor.steps).flatMap(([step, { params }]) =>
    Object.entries(params).flatMap(([name, { type }]) => {
      const value = job.params[step][name];
      if (value === undefined) return [];
      const write = type === 'size' ? formatSize : type === 'duration' ? formatDuration : String;
      return { name: labelOf(job, step, name), value: typeof value === 'number' ? write(value) : String(value) };
    }),
  );
  return [
    ...declared,
    { name: 'Balancer', value: balancer.name },
    { name: 'Chunk size', value: chunkSize ? formatSize(chunkSize) : 'automatic' },
    { name: 'Bad records allowed', value: skipBad === SKIP_ALL ? 'all' : count(skipBad) },
    ...(sideFiles.length > 0 ? [{ name: 'Side files', value: sideFiles.join(', ') }] : []),
    { name: 'Job id', value: job.id },
  ];
}

function countersOf(job: JobView): Fact[] {
  const { progress } = job;
  return [
    ...Object.entries(progress?.steps ?? {}).flatMap(([step, { counters }]) =>
      Object.entries(counters).map(([name, value]) => ({ name: labelOf(job, step, name), value: number(value) })),
    ),
    { name: 'Files read', value: count(progress?.files ?? 0) },
    { name: 'Text read', value: formatSize(progress?.mappedBytes ?? 0) },
    { name: 'Files skipped', value: count(progress?.skippedFiles.count ?? 0) },
    { name: 'Bad records skipped', value: count(progress?.skippedRecords.count ?? 0) },
  ];
}

async function latestLog(
  { records }: Store,
  job: string,
  commands: Commands,
): Promise<{ log: LogLine[]; logCommand?: string }> {
  const latest = await records.list(logs, { prefix: `${job}/`, reverse: true, limit: LOG_RECORDS + 1 });
  const lines = latest.reverse().flatMap(({ value }) => value.lines);
  const partial = latest.length > LOG_RECORDS || lines.length > LOG_LINES;
  return { log: lines.slice(-LOG_LINES), logCommand: partial ? commands.smelt(`logs ${job}`) : undefined };
}

/** How a job ran: its graph, timeline, counters, parameters and log. */
export async function workPage(store: Store, job: JobView, commands: Commands, now: number): Promise<object> {
  const across = drawGraph(job.descriptor, job.progress, 'LR');
  const failed = new Map(Object.entries(job.failedTasks));
  const done = new Map(Object.entries(job.progress?.steps ?? {}));
  return {
    across: across.width <= CARD_WIDTH && across,
    down: drawGraph(job.descriptor, job.progress, 'TB'),
    steps: Object.keys(job.descriptor.steps).map((name) => {
      return { name, recordsIn: 0, recordsOut: 0, tasks: 0, ...done.get(name), failed: failed.get(name) ?? 0 };
    }),
    timeline: drawTimeline(timedAttempts(job, now)),
    errors: job.errors,
    parameters: parametersOf(job),
    counters: countersOf(job),
    ...(await latestLog(store, job.id, commands)),
  };
}
