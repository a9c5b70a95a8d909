import { DAY_MS } from '../../columns/time.ts';
import type { Place } from '../../model/failure.ts';
import type { TaskState } from '../task-state.ts';
import type { Windows } from './windows.ts';

/** Sees the time of each record that one task brings to a step with windows. It keeps out those that are late. */
export class TimeGate {
  /** The two latest times that it has let in, latest first. */
  readonly times = [Number.NEGATIVE_INFINITY, Number.NEGATIVE_INFINITY];
  private readonly watermark: number;
  private acceptedAt: number | undefined;

  constructor(
    private readonly task: TaskState,
    step: string,
    readonly windows: Windows,
  ) {
    this.watermark = windows.watermark(task.taskContext.state.eventTimes?.[step]?.reached);
  }

  /** Returns whether a record with this time counts. If not, it is kept with the skipped records. */
  admit(time: number, place: () => Place): boolean {
    if (time < this.watermark) {
      const reason = `It came too late: the windows before ${this.windows.format(this.watermark)} were closed.`;
      this.task.keepLate(reason, place());
      return false;
    }
    if (time > this.times[1] && Number.isFinite(this.windows.lateness)) this.note(time);
    return true;
  }

  /** Event time never passes the clock. A record that is ahead of it by more than any time zone does not move it at all. */
  private note(time: number): void {
    const { job, state, batch } = this.task.taskContext;
    this.acceptedAt ??= batch(state.round?.through ?? 1).acceptedAt ?? job.createdAt;
    if (time > this.acceptedAt + DAY_MS) return;
    const { times } = this;
    const noted = Math.min(time, this.acceptedAt);
    times[1] = Math.max(times[1], Math.min(times[0], noted));
    times[0] = Math.max(times[0], noted);
  }
}
