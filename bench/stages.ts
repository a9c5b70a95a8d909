import type { JobView } from '../shared/jobs/view.ts';
import { formatTime, sum } from './measure.ts';

/** For each kind of task: when it ran, and how many ran side by side on average. */
export function stagesOf({ timeline, createdAt }: JobView): string[] {
  return [...new Set(timeline.map(({ label }) => label))].map((kind) => {
    const attempts = timeline.filter(({ label }) => label === kind);
    const from = Math.min(...attempts.map(({ startedAt }) => startedAt));
    const to = Math.max(...attempts.map(({ endedAt }) => endedAt));
    const atOnce = sum(attempts.map(({ startedAt, endedAt }) => endedAt - startedAt)) / (to - from);
    const when = `${formatTime(from - createdAt)} to ${formatTime(to - createdAt)}`;
    return `    ${kind}: ${when}, ${attempts.length} tasks, ${atOnce.toFixed(1)} at once`;
  });
}
