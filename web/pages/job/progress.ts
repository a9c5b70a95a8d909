import { NO_LEADER } from '../../../shared/jobs/status.ts';
import type { JobView } from '../../../shared/jobs/view.ts';
import { inputsOf } from '../../../shared/model/descriptor.ts';
import { formatDuration, formatSize } from '../../../shared/platform/units.ts';
import type { Commands } from '../commands.ts';
import { count, percent } from '../format.ts';

/** Earlier than this, an estimate of the time left is mostly noise. */
const ESTIMATE_FROM = { fraction: 0.02, elapsedMs: 1000 };
/** A new job has not kept anyone waiting yet. */
const WAITING_FROM_MS = 1000;
/** Tasks commit or report every few seconds, and a one-request upload shows that it is alive every 20. */
const STALLED_FROM_MS = 25_000;
const CLUSTER_LINK = { href: '/cluster', label: 'See the cluster' };

interface Holdup {
  title: 'Waiting' | 'Stalled';
  reason: string;
  command?: string;
  link?: { href: string; label: string };
}

/** Why the job does not move, if it does not. */
function holdupOf(job: JobView, now: number, commands: Commands): Holdup | undefined {
  const { waitingFor, attempts } = job;
  if (waitingFor === NO_LEADER) return { title: 'Stalled', ...commands.explainWait(waitingFor) };
  // With some of its tasks running, a job that waits is only busy.
  if (waitingFor && attempts.length === 0 && (job.progress || now - job.createdAt > WAITING_FROM_MS)) {
    return { title: 'Waiting', ...commands.explainWait(waitingFor), link: CLUSTER_LINK };
  }
  const stillMs = now - job.movedAt;
  if (stillMs < STALLED_FROM_MS || (job.stream && attempts.length === 0)) return undefined;
  const span = formatDuration(1000 * Math.floor(stillMs / 1000));
  if (!job.input.arriving) {
    return { title: 'Stalled', reason: `No task has reported progress for ${span}.`, link: CLUSTER_LINK };
  }
  const reason = `No more of the upload has come for ${span}. If this browser sent it, it can be resumed.`;
  return { title: 'Stalled', reason, link: { href: '/', label: 'Go to the start page' } };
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

function figuresOf(job: JobView, now: number, holdup: Holdup | undefined): [name: string, value: string][] {
  const { input, progress } = job;
  if (job.stream && inputsOf(job.descriptor).length === 0) {
    const made = Object.entries(progress?.steps ?? {}).filter(([name]) => job.descriptor.steps[name].source);
    return [['Records generated', count(made.reduce((sum, [, { recordsOut }]) => sum + recordsOut, 0))]];
  }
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
    ['Time left', holdup?.title ?? timeLeft(progress?.fraction, elapsedMs)],
  ];
  if (!input.arriving) return figures;
  const { bytes, expectedBytes } = input.arriving;
  return [...figures, ['Uploaded', formatSize(bytes) + (expectedBytes ? ` of ${formatSize(expectedBytes)}` : '')]];
}

/** The model of the `progress` template, for a job that has not ended. */
export function progressModel(job: JobView, now: number, commands: Commands): object {
  const holdup = holdupOf(job, now, commands);
  const stages = job.stream ? [] : (job.progress?.stages ?? []);
  return {
    holdup,
    figures: figuresOf(job, now, holdup).map(([name, value]) => ({ name, value })),
    stages: stages.map(({ label, state, fraction: known }) => {
      const fraction = { waiting: 0, running: known, done: 1 }[state];
      const status = state === 'running' && fraction !== undefined ? percent(fraction) : state;
      return { label, state, status, percent: fraction === undefined ? undefined : 100 * fraction };
    }),
  };
}
