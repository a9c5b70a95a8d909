import { hasEnded, type JobSummary, type JobView } from '../../../shared/jobs/view.ts';
import { inputsOf, resultsOf } from '../../../shared/model/descriptor.ts';
import type { Failure } from '../../../shared/model/failure.ts';
import { formatDuration, formatSize } from '../../../shared/platform/units.ts';
import { count, percent } from '../format.ts';

/** Earlier than this, an estimate of the time left is mostly noise. */
const ESTIMATE_FROM = { fraction: 0.02, elapsedMs: 1000 };

function titleOf({ files, places, stream, blueprint }: JobSummary): string {
  if (places?.inputs.length) return places.inputs.map(({ name }) => name).join(', ');
  const [first] = files.names;
  if (!first) return stream ? `A stream of ${blueprint}` : blueprint;
  return files.count > 1 ? `${first} and ${count(files.count - 1)} more` : first;
}

/** What both a list and a job's own pages say of it. */
export function describeJob(job: JobSummary, now: number): { title: string; inputBytes: number; elapsedMs: number } {
  return {
    title: titleOf(job),
    inputBytes: job.input.bytes + (job.input.arriving?.bytes ?? 0),
    elapsedMs: Math.max(0, (job.endedAt ?? now) - job.createdAt),
  };
}

function timeLeft(fraction: number | undefined, elapsedMs: number): string {
  if (!fraction || fraction < ESTIMATE_FROM.fraction || elapsedMs < ESTIMATE_FROM.elapsedMs) return '–';
  return `about ${formatDuration(1000 * Math.max(1, Math.ceil((elapsedMs * (1 - fraction)) / fraction / 1000)))}`;
}

/** Time that the job spent waiting for its first worker says nothing of its speed. */
function workedMs({ timeline, attempts, createdAt, progress }: JobView, now: number): number {
  const tasks = Math.max(0, ...Object.values(progress?.steps ?? {}).map((step) => step.tasks));
  if (tasks > timeline.length) return now - createdAt;
  return now - Math.min(now, ...[...timeline, ...attempts].map((attempt) => attempt.startedAt));
}

function figuresOf(job: JobView, now: number): [name: string, value: string][] {
  const { input, progress } = job;
  if (job.stream) {
    return [
      ['Batches received', count(input.batches)],
      ['In the result', count(progress?.through ?? 0)],
    ];
  }
  const elapsedMs = workedMs(job, now);
  const mappedBytes = progress?.mappedBytes ?? 0;
  const figures: [string, string][] = [
    ['Done', progress?.fraction === undefined ? '–' : percent(progress.fraction)],
    ['Read', formatSize(mappedBytes)],
    ['Throughput', mappedBytes > 0 && elapsedMs > 0 ? `${formatSize((1000 * mappedBytes) / elapsedMs)}/s` : '–'],
    ['Time left', job.waitingFor && job.attempts.length === 0 ? '–' : timeLeft(progress?.fraction, elapsedMs)],
  ];
  if (!input.arriving) return figures;
  const { bytes, expectedBytes } = input.arriving;
  return [...figures, ['Uploaded', formatSize(bytes) + (expectedBytes ? ` of ${formatSize(expectedBytes)}` : '')]];
}

function runningOf(job: JobView, now: number): object {
  const stages = job.stream ? [] : (job.progress?.stages ?? []);
  return {
    // With some of its tasks running, the job is only busy. A new one has not kept anyone waiting yet.
    waitingFor: job.attempts.length === 0 && (job.progress || now - job.createdAt > 1000) && job.waitingFor,
    figures: figuresOf(job, now).map(([name, value]) => ({ name, value })),
    stages: stages.map(({ label, state, fraction: known }) => {
      const fraction = { waiting: 0, running: known, done: 1 }[state];
      const status = state === 'running' && fraction !== undefined ? percent(fraction) : state;
      return { label, state, status, percent: fraction === undefined ? undefined : 100 * fraction };
    }),
  };
}

/** A message's first line is the cause. The rest is the remedy, and perhaps the record, which is shown apart. */
function explain(failure: Failure, isPaused: boolean): object {
  const [cause, ...rest] = failure.message.split('\n');
  // A paused stream has buttons in place of the advice for the command.
  const remedy = rest.filter(
    (line) => line.trim() !== failure.place?.text?.trim() && !(isPaused && line.includes('--skip-bad')),
  );
  const step = cause.includes(`step ${failure.step} `) ? undefined : failure.step;
  return {
    ...failure,
    cause,
    remedy,
    step,
    worthRerun: !['input', 'changed'].includes(failure.kind) || failure.adjustable,
  };
}

/** The model of the `job` template, which frames every page about a job. */
export function frameOf(job: JobView, now: number, manageable: boolean): object {
  const live = !hasEnded(job.state);
  const isOpen = job.stream && live && !job.input.closed;
  const results = resultsOf(job.descriptor);
  const inputs = inputsOf(job.descriptor);
  return {
    ...job,
    ...describeJob(job, now),
    live,
    failure: job.failure && explain(job.failure, job.state === 'paused'),
    status: job.stopping ? 'stopping' : job.input.arriving && live ? 'uploading' : job.state,
    manageable,
    closable: isOpen,
    appendable: manageable && isOpen && inputs.length > 0,
    inputChoices: inputs.length > 1 && inputs,
    running: live && runningOf(job, now),
    tabs: [
      ...results.map((name, index) => ({
        name: `result ${name}`,
        label: results.length > 1 ? name : 'Result',
        href: `/jobs/${job.id}${index === 0 ? '' : `?result=${encodeURIComponent(name)}`}`,
      })),
      { name: 'work', label: 'How it ran', href: `/jobs/${job.id}/work` },
    ],
  };
}
