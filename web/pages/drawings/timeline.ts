import type { EndedAttempt } from '../../../shared/model/ledger.ts';
import { formatDuration } from '../../../shared/platform/units.ts';
import { plural } from '../format.ts';
import { percentOf, type Span } from './bars.ts';

/** `worker` is the name that people know it by. */
export type TimedAttempt = Omit<EndedAttempt, 'outcome'> & { outcome: EndedAttempt['outcome'] | 'running' };

interface Bar extends Span {
  y: number;
  /** The kind of task, its outcome, and `retry` or `speculative`. */
  classes: string;
  spilled: boolean;
  title: string;
}

export interface Timeline {
  rows: { worker: string; height: number; bars: Bar[]; summary: string }[];
  ticks: string[];
}

const LANE_HEIGHT = 20;
const THINNEST_PERCENT = 0.4;

function describe({ label, outcome, startedAt, endedAt, retry, speculative, spills }: TimedAttempt): string {
  const notes = [retry && 'a retry', speculative && 'speculative', spills && plural(spills, 'spill')];
  return [`${label}: ${outcome}`, formatDuration(endedAt - startedAt), ...notes].filter(Boolean).join(', ');
}

function summarise(attempts: TimedAttempt[]): string {
  const tally = (noun: string, weigh: (attempt: TimedAttempt) => number | boolean | undefined): string[] => {
    const total = attempts.reduce((sum, attempt) => sum + Number(weigh(attempt) ?? 0), 0);
    return total > 0 ? [plural(total, noun)] : [];
  };
  return [
    plural(attempts.length, 'attempt'),
    ...tally('failure', ({ outcome }) => outcome === 'failed' || outcome === 'lost'),
    ...tally('retried task', ({ retry }) => retry),
    ...tally('speculative twin', ({ speculative }) => speculative),
    ...tally('spill', ({ spills }) => spills),
  ].join(', ');
}

/** A row for each worker. Attempts that ran at once lie in separate lanes of the row. */
export function drawTimeline(attempts: TimedAttempt[]): Timeline | undefined {
  if (attempts.length === 0) return undefined;
  const inOrder = attempts.toSorted((a, b) => a.startedAt - b.startedAt);
  const start = inOrder[0].startedAt;
  const spanMs = Math.max(1, ...attempts.map((attempt) => attempt.endedAt - start));
  const workers = [...new Set(attempts.map((attempt) => attempt.worker))];

  const rows = workers
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((worker) => {
      const own = inOrder.filter((attempt) => attempt.worker === worker);
      const laneEnds: number[] = [];
      const bars = own.map((attempt): Bar => {
        const free = laneEnds.findIndex((end) => end <= attempt.startedAt);
        const lane = free < 0 ? laneEnds.length : free;
        laneEnds[lane] = attempt.endedAt;
        const width = Math.max(THINNEST_PERCENT, percentOf(attempt.endedAt - attempt.startedAt, spanMs));
        const [kind] = attempt.label.split(' ');
        const marks = [attempt.retry && 'retry', attempt.speculative && 'speculative'].filter(Boolean);
        return {
          x: Math.min(percentOf(attempt.startedAt - start, spanMs), 100 - width),
          width,
          y: lane * LANE_HEIGHT + 2,
          classes: [`task-${kind}`, attempt.outcome, ...marks].join(' '),
          spilled: Boolean(attempt.spills),
          title: describe(attempt),
        };
      });
      return { worker, height: laneEnds.length * LANE_HEIGHT, bars, summary: summarise(own) };
    });
  return { rows, ticks: [0, 0.5, 1].map((part) => formatDuration(part * spanMs)) };
}
