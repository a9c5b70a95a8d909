import { toText } from '../columns/text.ts';
import type { ColumnFindings } from '../model/column-findings.ts';
import type { Value } from '../model/data.ts';
import { JobFailed, type Place } from '../model/failure.ts';
import {
  type CountKind,
  type Counts,
  countName,
  countPairs,
  MAX_SHOWN,
  type SkippedRecord,
  type TaskStats,
  tooManyBad,
} from '../model/task-stats.ts';
import { addExactly, type ExactSum } from '../platform/exact-sum.ts';
import { scrub } from '../platform/secrets.ts';
import { excerpt, failureOf } from './failure-report.ts';
import type { TaskContext } from './task-context.ts';
import { TimeGate } from './window/time-gate.ts';
import { type Windows, windowsOf } from './window/windows.ts';

const MAX_COUNTS = 2000;

export interface Count {
  /** What the engine has counted. */
  value: number;
  /** What a step has added, which may be fractions. */
  added: ExactSum;
}

/** What the steps of one task share: where the current record came from, the counts, and work still to finish. */
export class TaskState {
  file = '';
  line = 0;
  /** Goes up with each record that the task reads. */
  record = 0;
  /** The current record, as written in its file. */
  text: (() => string) | undefined = undefined;
  /** Calls of async steps that have yet to end, or to start. They run one at a time, so that their order is fixed. */
  readonly pending: (() => unknown)[] = [];
  /** The batch scans of the task's steps, whose findings go in the task stats. */
  readonly batchScans: { findings(): ColumnFindings[] }[] = [];
  /** Large tables that the task's steps have made, which give up their memory when it ends. */
  readonly tables: { release(): void }[] = [];
  /** Kept so that a step cannot lose the failure of a later one by catching it. */
  private failed: JobFailed | undefined;
  private hasEnded = false;
  private secrets: string[] | undefined;
  private readonly counts = new Map<string, Count>();
  private readonly gates = new Map<string, TimeGate>();
  private readonly skipped: SkippedRecord[] = [];

  constructor(
    readonly taskContext: TaskContext,
    private readonly position: number,
    private readonly keepSkipped: (record: Place & { reason: string }) => void,
  ) {}

  moveTo(file: string, line: number): void {
    if (file !== this.file) {
      this.file = file;
      this.taskContext.liveness.enterFile(file);
    }
    this.line = line;
    this.record++;
    this.taskContext.liveness.enterLine(line);
  }

  /**
   * Every line number must pass through here on its way to a user. If it was counted from a guess, this fails the task,
   * which then runs again with the right numbers.
   */
  readonly known = (line: number): number => {
    if (line < 0) throw this.fail(new RangeError('The lines before this one have yet to be counted.'), '');
    return line;
  };

  count(kind: CountKind, owner?: string): Count {
    const name = countName(kind, owner);
    let count = this.counts.get(name);
    if (!count) {
      if (this.counts.size >= MAX_COUNTS)
        throw new RangeError(`A job can have ${MAX_COUNTS} counters. Emit keys to count more.`);
      count = { value: 0, added: 0 };
      this.counts.set(name, count);
    }
    return count;
  }

  /** `record` stands in for the text of one that was not read from a file. */
  place(record?: unknown): Place {
    const text = this.text?.() ?? shown(record);
    return { file: this.file, line: this.line || undefined, text: text || undefined };
  }

  /** Passes over a bad record, or fails the job if it may not. */
  reject(step: string, cause: string, { file, line, text: written }: Place): void {
    const { skipBad } = this.taskContext.job;
    const [reason, text] = [this.masked(cause), written && this.masked(written)];
    const place = { file, line: line && this.known(line), text: text && excerpt(text) };
    if (++this.count('skipped').value > skipBad) {
      throw this.fail(new JobFailed({ ...tooManyBad(excerpt(reason, 2000), place, skipBad), step }), step);
    }
    this.keepSkipped({ ...place, reason: excerpt(reason, 2000), text });
    if (this.skipped.length < MAX_SHOWN)
      this.skipped.push({ ...place, reason: excerpt(reason), position: this.position });
  }

  /** For a step that has windows. */
  gate(step: string): TimeGate {
    const gate = this.gates.get(step) ?? new TimeGate(this, step, windowsOf(this.taskContext.job, step) as Windows);
    this.gates.set(step, gate);
    return gate;
  }

  /** Counts a record that came too late for its window, and keeps it with the skipped ones. */
  keepLate(reason: string, { file, line, text }: Place): void {
    this.count('late').value++;
    this.keepSkipped({ file, line: line && this.known(line), reason, text: text && this.masked(text) });
  }

  /** Skipped records outlast the job's secrets, and whoever can read the job can download them. */
  private masked(text: string): string {
    const { descriptor, params } = this.taskContext.job;
    this.secrets ??= Object.entries(descriptor.steps).flatMap(([step, { params: declared }]) =>
      Object.keys(declared).flatMap((name) =>
        declared[name].type === 'secret' ? String(params[step][name] ?? '') : [],
      ),
    );
    return this.secrets.length > 0 ? scrub(text, this.secrets) : text;
  }

  /** Returns the error to throw. */
  fail(error: unknown, step: string, record?: unknown): JobFailed {
    this.failed ??= new JobFailed(
      failureOf(error, { step, place: shortened(this.place(record)), stack: this.taskContext.userStack(error) }),
    );
    return this.failed;
  }

  get hasFailed(): boolean {
    return this.failed !== undefined;
  }

  /**
   * Fails the task from a callback that the engine did not call, where a throw would be an uncaught exception. Once the
   * task has ended, a throw is the only way left to report the error.
   */
  failFromCallback(error: Error, step: string): void {
    const failed = this.fail(error, step);
    if (this.hasEnded) throw failed;
  }

  /** Runs the pending calls in order, with those that they add. A pending call can settle just its own, by `from`. */
  async settle(from = 0): Promise<void> {
    for (let next = from; next < this.pending.length; next++) await this.pending[next]();
    this.pending.length = from;
  }

  /** All that the task has counted so far. */
  counted(): Counts {
    return countPairs([...this.counts].map(([name, { value, added }]) => [name, addExactly(value, added)]));
  }

  /** Ends the task, and returns its stats. If any step has failed, it throws that failure. */
  finish(topRows: TaskStats['leaders']): TaskStats {
    if (this.failed) throw this.failed;
    this.hasEnded = true;
    for (const table of this.tables) table.release();
    return {
      counts: this.counted(),
      skipped: this.skipped,
      leaders: topRows,
      findings: this.batchScans.flatMap((scan) => scan.findings()),
      times: Object.fromEntries([...this.gates].map(([step, { times }]) => [step, times.filter(Number.isFinite)])),
    };
  }
}

const shortened = (place: Place): Place => ({ ...place, text: place.text && excerpt(place.text) });

function shown(record: unknown): string {
  try {
    return toText(record as Value);
  } catch {
    // A record that is not data, such as one that contains itself.
    return '';
  }
}
