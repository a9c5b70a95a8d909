import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { App, Stop } from '../model/app.ts';
import { type Job, jobs, unfinished } from '../model/job.ts';
import { type Attempt, type Ledger, ledgers, OUTGROWN, type Report, reportId, reports } from '../model/ledger.ts';
import { events, inboxOf } from '../model/messages.ts';
import type { Role } from '../model/work.ts';
import { coalesced } from '../platform/background.ts';
import { messageOf } from '../platform/errors.ts';
import { RecordTooLarge } from '../store/store.ts';
import { HeartbeatWriter } from './heartbeat.ts';
import { RunningAttempt } from './running-attempt.ts';
import { ThreadPool } from './thread-pool.ts';

const RECONCILE_MS = 3000;
const CUT_OFF_BEATS = 15;
/** How long tasks get to hand in on SIGTERM. */
const HAND_IN_MS = 5000;

/** An attempt of this worker's that the ledger still lists. */
interface Held {
  running?: RunningAttempt;
  /** Set while the store has yet to take it. */
  report?: Report;
  ended: Promise<void>;
}

interface JobDesk {
  job?: Job;
  attempts: Map<string, Held>;
}

/** Joins the cluster, and runs the attempts that ledgers give this worker. */
export async function startWorker(app: App, role: Role): Promise<Stop> {
  const worker = new Worker(app, role);
  await worker.start();
  return () => worker.stop();
}

class Worker {
  private readonly id = randomBytes(8).toString('hex');
  private readonly heart: HeartbeatWriter;
  private readonly pool: ThreadPool;
  private readonly desks = new Map<string, JobDesk>();
  private readonly stopped = new AbortController();
  private leaving = false;
  private timer: NodeJS.Timeout | undefined;
  /** A ledger is read once at a time, so that an older reading never overrides a newer one. */
  private readonly look = coalesced(
    (job) => this.visit(job),
    (error, job) => this.app.log.warn({ job }, `Could not read the job's ledger: ${messageOf(error)}`),
  );

  constructor(
    private readonly app: App,
    role: Role,
  ) {
    this.heart = new HeartbeatWriter(app, this.id, role);
    this.pool = new ThreadPool(app);
  }

  async start(): Promise<void> {
    const { id } = this;
    await this.app.store.queues.tail(
      inboxOf(id),
      { onMessage: ({ worker, job }) => worker === id && this.look(job), onGap: () => this.reconcile() },
      this.stopped.signal,
    );
    await this.heart.start(CUT_OFF_BEATS, () => {
      const message = 'The worker was cut off from the store, and gave up its work.';
      for (const { running } of this.held()) running?.abort({ failure: { kind: 'store', message } });
    });
    this.timer = setInterval(() => this.reconcile(), RECONCILE_MS);
  }

  async stop(): Promise<void> {
    this.leaving = true;
    clearInterval(this.timer);
    await this.heart.announce('leaving');
    for (const { running } of this.held()) running?.askToYield();
    const allEnded = (): Promise<unknown> => Promise.all(this.held().map(({ ended }) => ended));
    await Promise.race([allEnded(), sleep(HAND_IN_MS, undefined, { ref: false })]);
    for (const { running } of this.held()) running?.abort();
    await allEnded();
    this.stopped.abort();
    await this.heart.announce('quit');
  }

  private held(): Held[] {
    return [...this.desks.values()].flatMap((desk) => [...desk.attempts.values()]);
  }

  private reconcile(): void {
    this.app.store.records.list(unfinished).then(
      (listed) => {
        for (const job of new Set([...listed.map(({ id }) => id), ...this.desks.keys()])) this.look(job);
      },
      (error: Error) => this.app.log.warn(`Could not look for work: ${error.message}`),
    );
  }

  private async visit(jobId: string): Promise<void> {
    const desk = this.desks.get(jobId) ?? { attempts: new Map() };
    this.desks.set(jobId, desk);
    await this.follow(jobId, desk).finally(() => desk.attempts.size === 0 && this.desks.delete(jobId));
  }

  /** Makes what the worker does for a job agree with the job's ledger. */
  private async follow(jobId: string, desk: JobDesk): Promise<void> {
    const { records } = this.app.store;
    const ledger = (await records.get(ledgers, jobId))?.value;
    const mine = ledger?.attempts.filter(({ worker }) => worker === this.id) ?? [];
    for (const [id, held] of desk.attempts) {
      if (mine.some((attempt) => attempt.id === id)) continue;
      desk.attempts.delete(id);
      held.running?.abort();
    }
    if (!ledger || mine.length === 0) return;
    desk.job ??= (await records.get(jobs, jobId))?.value;
    if (!desk.job) return;
    for (const attempt of mine) {
      const held = desk.attempts.get(attempt.id) ?? this.begin(desk, desk.job, attempt, ledger);
      held.running?.update(ledger);
      if (held.report) void this.handIn(jobId, attempt.id, held, held.report);
    }
  }

  private begin(desk: JobDesk, job: Job, attempt: Attempt, ledger: Ledger): Held {
    const held: Held = { ended: Promise.resolve() };
    desk.attempts.set(attempt.id, held);
    if (this.leaving) return Object.assign(held, { report: {} });
    const thread = this.pool.take(job);
    held.running = new RunningAttempt(this.app, job, attempt, ledger, thread);
    held.ended = held.running.run().then(async (report) => {
      held.running = undefined;
      this.pool.release(thread);
      const about = { job: job.id, attempt: attempt.id, task: attempt.task.label };
      if (report.failure) this.app.log.warn({ ...about, cause: report.failure.kind }, 'An attempt failed');
      else this.app.log.debug(about, 'An attempt ended');
      if (desk.attempts.has(attempt.id)) await this.handIn(job.id, attempt.id, held, report);
    });
    return held;
  }

  /** A report that the store does not take is written again when the ledger is next read. */
  private async handIn(job: string, attempt: string, held: Held, report: Report): Promise<void> {
    const { records, queues } = this.app.store;
    held.report = undefined;
    try {
      await records.put(reports, reportId(job, attempt), report);
      await queues.publish(events, { type: 'report', job, attempt });
    } catch (error) {
      if (error instanceof RecordTooLarge) return this.handIn(job, attempt, held, { failure: OUTGROWN });
      held.report = report;
      this.app.log.warn({ job, attempt }, `Could not hand in an attempt: ${(error as Error).message}`);
    }
  }
}
