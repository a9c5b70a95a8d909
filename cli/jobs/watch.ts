import { EXPIRED_COUNTER } from '../../shared/connectors/mongodb/listing.ts';
import { describeTables } from '../../shared/jobs/table-notes.ts';
import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import type { Failure } from '../../shared/model/failure.ts';
import type { Api } from '../client/api.ts';
import { describeFailure, views } from '../client/outcome.ts';
import { CommandError, InputChanged } from '../errors.ts';
import { shellWord } from '../hints.ts';
import { counted, note, safeLine } from '../terminal.ts';
import { describeProgress, ProgressLine, totalRows } from './progress.ts';

const SKIPPED_SHOWN = 10;

/** Shows the job's progress until it has ended. */
export async function watch(api: Api, id: string, signal?: AbortSignal): Promise<JobView> {
  const line = new ProgressLine();
  try {
    let last: JobView | undefined;
    for await (last of views(api, id, signal)) if (!hasEnded(last.state)) line.show(describeProgress(last));
    return last as JobView;
  } finally {
    line.clear();
  }
}

/** Makes a command that reaches the same cluster. A private sandbox has none. */
export type Hint = (...words: string[]) => string;

/** Throws unless the job has a result. */
export function assertSucceeded(job: JobView, hint?: Hint): void {
  const { id, state, failure, inputKept } = job;
  const rerun = hint?.('rerun', id);
  if (state === 'cancelled') {
    const remedy = rerun && inputKept ? `To run it again: ${rerun}` : 'Start a new one.';
    throw new CommandError(`Job ${id} was cancelled. ${remedy}`);
  }
  if (!failure) return;
  if (state === 'paused') throw new CommandError(describePause(job, failure, hint));
  if (failure.kind === 'changed') throw new InputChanged(describeFailure(job, failure));
  const advice = rerun && inputKept && failure.adjustable ? `\n${rerunAdvice(rerun, failure)}` : '';
  throw new CommandError(describeFailure(job, failure) + advice);
}

/** Says why a stream has paused, and offers each way to go on. */
export function describePause(job: JobView, failure: Failure, hint?: Hint): string {
  const blamesCode = failure.kind !== 'input' && failure.kind !== 'store';
  const offers: [applies: unknown, purpose: string, options: string[]][] = [
    [failure.place?.text, 'To skip bad records', ['--skip-bad', 'all']],
    [job.pausedBefore, 'To drop the batch', ['--drop-batch']],
    [blamesCode, 'To go on with mended code', job.version ? [] : ['--blueprint', 'FILE']],
    [!blamesCode && !job.pausedBefore, 'To try again', []],
  ];
  const lines = offers.flatMap(([applies, purpose, options]) =>
    applies && hint ? `${purpose}, run: ${hint('resume', job.id, ...options)}` : [],
  );
  if (!hint && failure.place?.text) lines.push('To skip bad records, start again with --skip-bad all.');
  return [describeFailure(job, failure), ...lines].join('\n');
}

/** Completes the `rerun` command with the parameters that the failure advises, if it advises any. */
export function rerunAdvice(rerun: string, failure?: Failure): string {
  const advised = Object.entries(failure?.advisedParams ?? {}).map(
    ([name, value]) => `-p ${shellWord(`${name}=${value}`)}`,
  );
  if (advised.length === 0) return `To change options with no new upload, add them to: ${rerun}`;
  return `To do that with no new upload, run: ${safeLine([rerun, ...advised].join(' '))}`;
}

/** An empty result of a user's step most often comes from a `map` that returns what it should emit. */
export function noteSilentSteps(job: JobView): void {
  if (totalRows(job) > 0) return;
  for (const [step, { recordsIn, recordsOut }] of Object.entries(job.progress?.steps ?? {})) {
    if (job.descriptor.steps[step].builtin || recordsIn === 0 || recordsOut > 0) continue;
    const rule = 'Rows come from map calling emit(key, value), and from what reduce returns';
    note(`The step ${step} read ${counted(recordsIn, 'record')} and passed nothing on. ${rule}.`);
  }
}

export function noteExpiredSnapshot({ progress }: JobView): void {
  if (!Object.values(progress?.steps ?? {}).some(({ counters }) => EXPIRED_COUNTER in counters)) return;
  note(
    "The server's snapshot expired during the job, so the rest of the collection was read with any changes since. " +
      'For a longer snapshot, raise minSnapshotHistoryWindowInSeconds on the server.',
  );
}

/** Says how the tables were read, and what the result leaves out. */
export function noteSkipped({ progress }: JobView): void {
  if (!progress) return;
  const list = (count: number, noun: string, lines: string[]): void => {
    if (count === 0) return;
    const shown = lines.slice(0, SKIPPED_SHOWN).map(safeLine);
    const more = count > shown.length ? [`and ${count - shown.length} more`] : [];
    note([`Skipped ${counted(count, noun)}:`, ...shown, ...more].join('\n  '));
  };
  const { skippedFiles: files, skippedRecords: records } = progress;
  const fileLines = files.shown.map(({ file, reason }) => `${file}: ${reason}`);
  const recordLines = records.shown.map(({ file, line, reason, text }) => {
    return `${file}${line ? `:${line}` : ''}: ${reason}${text ? ` | ${text}` : ''}`;
  });
  for (const line of describeTables(progress, SKIPPED_SHOWN)) note(safeLine(line));
  list(files.count, 'file', fileLines);
  list(records.count, 'bad record', recordLines);
  if (progress.lateRecords > 0) note(`Left out ${counted(progress.lateRecords, 'late record')}.`);
  if (progress.droppedBatches.length > 0) note(`Dropped batches: ${progress.droppedBatches.join(', ')}.`);
}
