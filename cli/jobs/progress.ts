import type { JobSummary, JobView } from '../../shared/jobs/view.ts';
import { formatDuration, formatSize } from '../../shared/platform/units.ts';
import { counted, note, safeLine } from '../terminal.ts';

const CLEAR_LINE = '\r\x1b[K';
const LOG_EVERY_MS = 5000;

export function describeProgress({ input, progress, waitingFor, attempts }: JobView): string {
  const { arriving } = input;
  const sent = arriving && [arriving.bytes, arriving.expectedBytes ?? []].flat().map(formatSize).join(' of ');
  const running = (progress?.stages ?? []).filter(({ state }) => state === 'running');
  const parts = [
    sent ? `sent ${sent}` : [],
    running.map(({ label, fraction }) => (fraction === undefined ? label : `${label} ${Math.floor(fraction * 100)}%`)),
    waitingFor && attempts.length === 0 ? waitingFor : [],
  ];
  return parts.flat().join(', ') || 'waiting for input';
}

export const totalRows = ({ results }: JobSummary): number =>
  Object.values(results).reduce((sum, { rows }) => sum + rows, 0);

export function describeOutcome(job: JobSummary): string {
  const took = formatDuration(Math.max(0, Number(job.endedAt) - job.createdAt));
  // A collection is not counted among the input's bytes.
  const places = job.input.bytes === 0 ? job.places?.inputs.map(({ name }) => name).join(' and ') : undefined;
  return `Job ${job.id} made ${counted(totalRows(job), 'row')} from ${places || formatSize(job.input.bytes)} in ${took}.`;
}

/** One line on standard error: rewritten on a terminal, and otherwise added to now and then. */
export class ProgressLine {
  #shown = '';
  #shownAt = performance.now() - LOG_EVERY_MS / 2;

  show(text: string): void {
    if (text === this.#shown) return;
    if (process.stderr.isTTY) {
      process.stderr.write(CLEAR_LINE + safeLine(text).slice(0, (process.stderr.columns || 80) - 1));
    } else if (performance.now() - this.#shownAt >= LOG_EVERY_MS) {
      note(text);
    } else return;
    this.#shown = text;
    this.#shownAt = performance.now();
  }

  clear(): void {
    if (process.stderr.isTTY && this.#shown) process.stderr.write(CLEAR_LINE);
    this.#shown = '';
  }
}
