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
/** How many other jobs' ledgers a worker reads on each turn of its timer, so that a backlog adds no load. */
const LEDGERS_PER_CHECK = 16;
const CUT_OFF_BEATS = 15;
/** How long tasks get to commit what they have on SIGTERM. */
const YIELD_MS = 5000;

/** An attempt of this worker's that the ledger still lists. */
interface Held {
  running?: RunningAttempt;
  /** The attempt's report, while it still has to be written to the store. */
  report?: Report;
  ended: Promise<void>;
}

interface HeldJob {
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
  private readonly heartbeat: HeartbeatWriter;
  private readonly pool: ThreadPool;
  private readonly jobs = new Map<string, HeldJob>();
  private readonly stopped = new AbortController();
  private leaving = false;
  private isChecking = false;
  private checkedUpTo: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** A ledger is read once at a time, so that an older reading never overrides a newer one. */
  private readonly refresh = coalesced(
    (job) => this.visit(job),
    (error, job) => this.app.log.warn({ job }, `Could not read the job's ledger: ${messageOf(error)}`),
  );

  constructor(
    private readonly app: App,
    role: Role,
  ) {
    this.heartbeat = new HeartbeatWriter(app, this.id, role);
    this.pool = new ThreadPool(app);
  }

  async start(): Promise<void> {
    const { id } = this;
    await this.app.store.queues.tail(
      inboxOf(id),
      { onMessage: ({ worker, job }) => worker === id && this.refresh(job), onGap: () => this.reconcile() },
      this.stopped.signal,
    );
    await this.heartbeat.start(CUT_OFF_BEATS, () => {
      const message = 'The worker was cut off from the store, and gave up its work.';
      for (const { running } of this.held()) running?.abort({ failure: { kind: 'store', message } });
    });
    this.timer = setInterval(() => this.reconcile(LEDGERS_PER_CHECK), RECONCILE_MS);
  }

  async stop(): Promise<void> {
    this.leaving = true;
    clearInterval(this.timer);
    await this.heartbeat.announce('leaving');
    for (const { running } of this.held()) running?.askToYield();
    const allEnded = (): Promise<unknown> => Promise.all(this.held().map(({ ended }) => ended));
    await Promise.race([allEnded(), sleep(YIELD_MS, undefined, { ref: false })]);
    for (const { running } of this.held()) running?.abort();
    await allEnded();
    this.stopped.abort();
    await this.heartbeat.announce('quit');
  }

  private held(): Held[] {
    return [...this.jobs.values()].flatMap((heldJob) => [...heldJob.attempts.values()]);
  }

  /**
   * Makes up for lost messages, by reading the ledgers of its own jobs and of other unfinished ones. With a `limit` it takes
   * the others in turn, and does nothing while the store has yet to answer the last such check.
   */
  private async reconcile(limit?: number): Promise<void> {
    if (limit && this.isChecking) return;
    this.isChecking = true;
    try {
      const listed = await this.app.store.records.list(unfinished, limit ? { after: this.checkedUpTo, limit } : {});
      this.checkedUpTo = listed.length === limit ? listed.at(-1)?.id : undefined;
      for (const job of new Set([...listed.map(({ id }) => id), ...this.jobs.keys()])) this.refresh(job);
    } catch (error) {
      this.app.log.warn(`Could not look for work: ${messageOf(error)}`);
    }
    this.isChecking = false;
  }

  private async visit(jobId: string): Promise<void> {
    const heldJob = this.jobs.get(jobId) ?? { attempts: new Map() };
    this.jobs.set(jobId, heldJob);
    await this.follow(jobId, heldJob).finally(() => heldJob.attempts.size === 0 && this.jobs.delete(jobId));
  }

  /** Makes what the worker does for a job agree with the job's ledger. */
  private async follow(jobId: string, heldJob: HeldJob): Promise<void> {
    const { records } = this.app.store;
    const ledger = (await records.get(ledgers, jobId))?.value;
    const mine = ledger?.attempts.filter(({ worker }) => worker === this.id) ?? [];
    for (const [id, held] of heldJob.attempts) {
      if (mine.some((attempt) => attempt.id === id)) continue;
      heldJob.attempts.delete(id);
      held.running?.abort();
    }
    if (!ledger || mine.length === 0) return;
    heldJob.job ??= (await records.get(jobs, jobId))?.value;
    if (!heldJob.job) return;
    for (const attempt of mine) {
      const held = heldJob.attempts.get(attempt.id) ?? this.begin(heldJob, heldJob.job, attempt, ledger);
      held.running?.update(ledger);
      if (held.report) void this.sendReport(jobId, attempt.id, held, held.report);
    }
  }

  private begin(heldJob: HeldJob, job: Job, attempt: Attempt, ledger: Ledger): Held {
    const held: Held = { ended: Promise.resolve() };
    heldJob.attempts.set(attempt.id, held);
    if (this.leaving) return Object.assign(held, { report: {} });
    const thread = this.pool.take(job);
    held.running = new RunningAttempt(this.app, job, attempt, ledger, thread);
    held.ended = held.running.run().then(async (report) => {
      held.running = undefined;
      this.pool.release(thread);
      const about = { job: job.id, attempt: attempt.id, task: attempt.task.label };
      if (report.failure) this.app.log.warn({ ...about, cause: report.failure.kind }, 'An attempt failed');
      else this.app.log.debug(about, 'An attempt ended');
      if (heldJob.attempts.has(attempt.id)) await this.sendReport(job.id, attempt.id, held, report);
    });
    return held;
  }

  /** A report that the store does not take is written again when the ledger is next read. */
  private async sendReport(job: string, attempt: string, held: Held, report: Report): Promise<void> {
    const { records, queues } = this.app.store;
    held.report = undefined;
    try {
      await records.put(reports, reportId(job, attempt), report);
      await queues.publish(events, { type: 'report', job, attempt });
    } catch (error) {
      if (error instanceof RecordTooLarge) return this.sendReport(job, attempt, held, { failure: OUTGROWN });
      held.report = report;
      this.app.log.warn({ job, attempt }, `Could not report an attempt: ${(error as Error).message}`);
    }
  }
}
