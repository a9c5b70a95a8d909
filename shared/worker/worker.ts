import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { App, Stop } from '../model/app.ts';
import { type Job, jobs, unfinished } from '../model/job.ts';
import { type Attempt, type Ledger, ledgers, OUTGROWN, type Report, reportId, reports } from '../model/ledger.ts';
import { events, ifSmall, inboxOf, type Notice, type SmallUpload } from '../model/messages.ts';
import type { Role } from '../model/work.ts';
import { coalesced } from '../platform/background.ts';
import { messageOf } from '../platform/errors.ts';
import { RecordTooLarge } from '../store/store.ts';
import { HeartbeatWriter } from './heartbeat.ts';
import { JobFolders } from './programs/job-folders.ts';
import { RunningAttempt } from './running-attempt.ts';
import { ThreadPool } from './thread-pool.ts';

const RECONCILE_MS = 3000;
/**
 * A report that went in a message is written as a record if the ledger still lists its attempt this much later,
 * or under another leader.
 */
const COMMIT_MS = 3000;
const CUT_OFF_BEATS = 15;
/** How long tasks get to commit what they have on SIGTERM. */
const YIELD_MS = 5000;

/** An attempt of this worker's that the ledger still lists. */
interface Held {
  startedAt: number;
  /** That of the ledger which gave it. */
  epoch: number;
  running?: RunningAttempt;
  /** The attempt's report, for as long as it has no record, and when by the steady clock it is to get one. */
  unsaved?: { report: Report; dueAtMs: number };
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
  private readonly folders: JobFolders;
  private readonly jobs = new Map<string, HeldJob>();
  private readonly stopped = new AbortController();
  private leaving = false;
  /** The latest `startedAt` of any attempt that this worker has held and let go. */
  private forgottenUpTo = Number.NEGATIVE_INFINITY;
  /** By job, the copy in a notice that is yet to be acted on. */
  private readonly copies = new Map<string, Notice['copy']>();
  private timer: NodeJS.Timeout | undefined;
  /** A ledger is read once at a time, so that an older reading never overrides a newer one. */
  private readonly visitSoon = coalesced(
    (job) => this.visit(job),
    (error, job) => this.app.log.warn({ job }, `Could not read the job's ledger: ${messageOf(error)}`),
  );

  constructor(
    private readonly app: App,
    role: Role,
  ) {
    this.heartbeat = new HeartbeatWriter(app, this.id, role, () =>
      [...this.jobs.values()].flatMap(({ attempts }) => [...attempts.keys()]),
    );
    this.pool = new ThreadPool(app);
    this.folders = new JobFolders(app.store);
  }

  async start(): Promise<void> {
    const { id } = this;
    await this.app.store.queues.tail(
      inboxOf(id),
      {
        address: id,
        onMessage: ({ worker, job, copy }) => worker === id && this.refresh(job, copy),
        onGap: () => this.lookForWork(),
      },
      this.stopped.signal,
    );
    await this.heartbeat.start(CUT_OFF_BEATS, () => {
      const message = 'The worker was cut off from the store, and gave up its work.';
      for (const { running } of this.held()) running?.abort({ failure: { kind: 'store', message } });
    });
    // A lost notice of a new attempt needs no search, because the leader sees in the heartbeat that it was lost.
    this.timer = setInterval(() => {
      for (const job of this.jobs.keys()) this.refresh(job);
    }, RECONCILE_MS);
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
    // The leader may see that this worker has quit before it gets a message, and then looks for the records.
    await Promise.all(
      [...this.jobs].flatMap(([job, { attempts }]) =>
        [...attempts].map(([id, held]) => this.saveReport(job, id, held)),
      ),
    );
    await this.heartbeat.announce('quit');
  }

  private held(): Held[] {
    return [...this.jobs.values()].flatMap((heldJob) => [...heldJob.attempts.values()]);
  }

  /** Makes up for a gap in the inbox. */
  private async lookForWork(): Promise<void> {
    try {
      const listed = await this.app.store.records.list(unfinished);
      for (const job of new Set([...listed.map(({ id }) => id), ...this.jobs.keys()])) this.refresh(job);
    } catch (error) {
      this.app.log.warn(`Could not look for work: ${messageOf(error)}`);
    }
  }

  /** Calls that pile up are answered by one reading of the ledger, which is newer than all their copies. */
  private refresh(job: string, copy?: Notice['copy']): void {
    this.copies.set(job, this.copies.has(job) ? undefined : copy);
    this.visitSoon(job);
  }

  private async visit(jobId: string): Promise<void> {
    const copy = this.copies.get(jobId);
    this.copies.delete(jobId);
    const heldJob = this.jobs.get(jobId) ?? { attempts: new Map() };
    this.jobs.set(jobId, heldJob);
    try {
      if (!copy || !this.beginFromCopy(heldJob, copy)) await this.follow(jobId, heldJob);
    } finally {
      if (heldJob.attempts.size === 0) this.jobs.delete(jobId);
    }
  }

  /**
   * A copy may be older than what this worker has read, and an attempt that ran twice would overwrite its own blobs. So
   * a copy is used only to begin attempts that are later than all forgotten ones. Returns whether that was all it asked.
   */
  private beginFromCopy(heldJob: HeldJob, { job, ledger, upload }: NonNullable<Notice['copy']>): boolean {
    if ([...heldJob.attempts.values()].some(({ running }) => running)) return false;
    const isNew = ({ id, startedAt }: Attempt): boolean => !heldJob.attempts.has(id) && startedAt > this.forgottenUpTo;
    if (ledger.attempts.length === 0 || !ledger.attempts.every(isNew)) return false;
    heldJob.job ??= job;
    for (const attempt of ledger.attempts) this.begin(heldJob, job, attempt, ledger, upload).running?.update(ledger);
    return true;
  }

  /** Makes what the worker does for a job agree with the job's ledger. */
  private async follow(jobId: string, heldJob: HeldJob): Promise<void> {
    const { records } = this.app.store;
    const askedAtMs = performance.now();
    const ledger = (await records.get(ledgers, jobId))?.value;
    const mine = ledger?.attempts.filter(({ worker }) => worker === this.id) ?? [];
    for (const [id, held] of heldJob.attempts) {
      if (mine.some((attempt) => attempt.id === id)) continue;
      heldJob.attempts.delete(id);
      this.forgottenUpTo = Math.max(this.forgottenUpTo, held.startedAt);
      held.running?.abort();
    }
    if (!ledger || mine.length === 0) return;
    if (heldJob.job?.resumes !== ledger.flow.resumes) heldJob.job = undefined;
    heldJob.job ??= (await records.get(jobs, jobId))?.value;
    if (!heldJob.job) return;
    for (const attempt of mine) {
      const held = heldJob.attempts.get(attempt.id) ?? this.begin(heldJob, heldJob.job, attempt, ledger);
      held.running?.update(ledger);
      const isOverdue = held.unsaved && (held.unsaved.dueAtMs <= askedAtMs || held.epoch !== ledger.epoch);
      if (isOverdue) void this.saveReport(jobId, attempt.id, held);
    }
  }

  private begin(heldJob: HeldJob, job: Job, attempt: Attempt, ledger: Ledger, upload?: SmallUpload): Held {
    const held: Held = { startedAt: attempt.startedAt, epoch: ledger.epoch, ended: Promise.resolve() };
    heldJob.attempts.set(attempt.id, held);
    if (this.leaving) {
      held.ended = this.sendReport(job.id, attempt.id, held, {});
      return held;
    }
    const thread = this.pool.take(job);
    held.running = new RunningAttempt(this.app, job, attempt, ledger, thread, this.folders);
    held.ended = held.running.run(upload).then(async (report) => {
      held.running = undefined;
      this.pool.release(thread);
      const about = { job: job.id, attempt: attempt.id, task: attempt.task.label };
      if (report.failure && !report.failure.retryWhen)
        this.app.log.warn({ ...about, cause: report.failure.kind }, 'An attempt failed');
      else this.app.log.debug(about, 'An attempt ended');
      if (heldJob.attempts.has(attempt.id)) await this.sendReport(job.id, attempt.id, held, report);
    });
    return held;
  }

  /** A small report goes in a message first, which nearly always spares the store its record. */
  private async sendReport(job: string, attempt: string, held: Held, report: Report): Promise<void> {
    const { store, settings, log } = this.app;
    const copy = this.leaving ? undefined : ifSmall(report, settings.queueBytes);
    held.unsaved = { report, dueAtMs: Number.POSITIVE_INFINITY };
    if (!copy) return this.saveReport(job, attempt, held);
    await store
      .flush()
      .then(() => store.queues.publish(events, { type: 'report', job, attempt, copy }))
      .catch((error) => log.warn({ job, attempt }, `Could not report an attempt: ${messageOf(error)}`));
    if (held.unsaved) held.unsaved.dueAtMs = performance.now() + COMMIT_MS;
  }

  /** A report that the store does not take is written again when the ledger is next read. */
  private async saveReport(job: string, attempt: string, held: Held): Promise<void> {
    const { records, queues } = this.app.store;
    const report = held.unsaved?.report;
    if (!report) return;
    held.unsaved = undefined;
    try {
      await records.put(reports, reportId(job, attempt), report);
      await queues.publish(events, { type: 'report', job, attempt });
    } catch (error) {
      if (error instanceof RecordTooLarge) return this.sendReport(job, attempt, held, { failure: OUTGROWN });
      held.unsaved = { report, dueAtMs: 0 };
      this.app.log.warn({ job, attempt }, `Could not report an attempt: ${messageOf(error)}`);
    }
  }
}
