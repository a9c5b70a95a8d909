import { availableParallelism } from 'node:os';
import { readInputState } from '../shared/connectors/upload/input-log.ts';
import { stopJob } from '../shared/jobs/stop.ts';
import type { App } from '../shared/model/app.ts';
import { type Job, jobs } from '../shared/model/job.ts';
import { type Ledger, ledgers, OUTGROWN, type Report, reportId, reports } from '../shared/model/ledger.ts';
import { inboxOf } from '../shared/model/messages.ts';
import type { PlannedTask, TaskOutput } from '../shared/model/task.ts';
import { coalesced } from '../shared/platform/background.ts';
import type { ReactorEvent } from '../shared/scheduling/reactor.ts';
import type { Schedule } from '../shared/scheduling/running.ts';
import { RecordTooLarge, type Stored, type Version } from '../shared/store/store.ts';
import type { Term } from './election.ts';
import { JobWork } from './job-work.ts';

export type LeaderEvent = ReactorEvent<PlannedTask, TaskOutput>;

/** What the ledger writer needs of the rest of the leader. */
export interface LeaderContext {
  react(events: LeaderEvent[]): void;
  scheduleOf(job: string): Schedule<PlannedTask> | undefined;
  /** `settled` means that the job ended or published results. */
  announce(job: string, settled: boolean): void;
  sweep(job: string): void;
  onError(error: unknown, job: string): void;
}

/** A job that the reactor has open. The reactor's state is ahead of the stored ledger until pending writes finish. */
interface OpenJob {
  work: JobWork;
  version: Version | undefined;
  /** The workers in the ledger as last written, and how many rounds it had published. */
  workers: Set<string>;
  rounds: number;
  /** The workers to notify, and the attempts whose reports to remove, once the next write has succeeded. */
  notify: Set<string>;
  appliedReports: Set<string>;
}

/** How many ended attempts a ledger keeps. A stream keeps fewer, because its ledger is written for every batch. */
const TIMELINE_LENGTH = { stream: 40, batch: 200 };

function measure(output: TaskOutput, { spec, size }: PlannedTask): { size: number; spills?: number } {
  return output.kind === 'range' && spec.kind === 'range'
    ? { size: output.to - spec.from, spills: output.spills }
    : { size };
}

/** Loads jobs into the reactor from the store, and writes the reactor's decisions to their ledgers. */
export class LedgerWriter {
  readonly #openJobs = new Map<string, OpenJob>();
  readonly #write: (job: string) => void;
  /** Reads a job's record and input again, and takes the job on if it is new. */
  readonly refresh: (job: string) => void;

  constructor(
    private readonly app: App,
    private readonly term: Term,
    private readonly leader: LeaderContext,
  ) {
    this.#write = coalesced((job) => this.#writeLedger(job), leader.onError);
    this.refresh = coalesced((job) => this.#refresh(job), leader.onError);
  }

  holdsWork(worker: string): boolean {
    return [...this.#openJobs.values()].some(({ workers }) => workers.has(worker));
  }

  save(job: string, notify: Iterable<string>): void {
    for (const worker of notify) this.#openJobs.get(job)?.notify.add(worker);
    this.#write(job);
  }

  takeReports(stored: Stored<Report>[]): void {
    this.#react([], stored);
  }

  #react(events: LeaderEvent[], stored: Stored<Report>[]): void {
    const reported = new Set<string>();
    for (const { id, value: outcome } of stored) {
      const [job, attempt] = id.split('/');
      this.#openJobs.get(job)?.appliedReports.add(attempt);
      events.push({ type: 'report', job, attempt, outcome });
      reported.add(job);
    }
    this.leader.react(events);
    for (const job of reported) {
      const openJob = this.#openJobs.get(job);
      // A report that changed nothing causes no write. It is only safe to remove after a successful write, so one is
      // forced.
      if (openJob && openJob.appliedReports.size > 0) this.#write(job);
      if (!openJob) this.leader.sweep(job);
    }
  }

  async #refresh(id: string): Promise<void> {
    const { store } = this.app;
    const openJob = this.#openJobs.get(id);
    const [job, input, ledger] = await Promise.all([
      store.records.get(jobs, id),
      readInputState(store, id),
      openJob ? undefined : store.records.get(ledgers, id),
    ]);
    if (openJob) {
      if (openJob !== this.#openJobs.get(id)) return;
      if (!job || job.value.stop)
        this.leader.react([{ type: 'stop', job: id, reason: job?.value.stop ?? 'cancelled' }]);
      else if (openJob.work.feed(input)) this.leader.react([{ type: 'input', job: id, arriving: !!input.arriving }]);
    } else if (ledger && (!job || ledger.value.state !== 'running')) this.leader.sweep(id);
    else if (ledger && ledger.value.epoch > this.term.epoch) this.term.stepDown();
    else if (job && ledger) await this.#adopt(job.value, ledger);
    else if (job) this.#open(job.value, input, undefined, []);
  }

  async #adopt(job: Job, ledger: Stored<Ledger>): Promise<void> {
    const { store } = this.app;
    const pending = (): Promise<Stored<Report>[]> => store.records.list(reports, { prefix: reportId(job.id, '') });
    // The input is read after the ledger, so that it cannot be older than what the ledger has seen of it.
    const [input, reported] = await Promise.all([readInputState(store, job.id), pending()]);
    this.#open(job, input, ledger, reported);
    // A report that arrived during the reads above was ignored, because the job was not open yet.
    this.takeReports(await pending());
  }

  /**
   * Opens a job in the reactor. That causes a write, which puts this leader's epoch on the ledger before any worker is
   * notified.
   */
  #open(job: Job, input: Ledger['flow']['input'], ledger: Stored<Ledger> | undefined, pending: Stored<Report>[]): void {
    const { id, descriptor, balancer, stream, stop } = job;
    const cores = this.app.instance.sandbox ? availableParallelism() : undefined;
    const work = new JobWork(job, ledger?.value.flow, cores);
    work.feed(input);
    const { rounds } = work.state;
    this.#openJobs.set(id, {
      work,
      version: ledger?.version,
      rounds,
      workers: new Set(),
      notify: new Set(),
      appliedReports: new Set(),
    });
    const spec = {
      id,
      work,
      balancer,
      blueprint: descriptor.name,
      owner: job.owner?.id,
      timelineLength: TIMELINE_LENGTH[stream ? 'stream' : 'batch'],
      feeds: (task: PlannedTask) => task.spec.kind === 'prepare',
      measure,
    };
    const events: LeaderEvent[] = [
      { type: 'open', spec, past: ledger?.value },
      { type: 'input', job: id, arriving: !!input.arriving },
    ];
    if (stop) events.push({ type: 'stop', job: id, reason: stop });
    this.#react(events, pending);
  }

  async #writeLedger(job: string): Promise<void> {
    const { records, queues } = this.app.store;
    const openJob = this.#openJobs.get(job);
    const schedule = this.leader.scheduleOf(job);
    if (!openJob || !schedule || this.term.signal.aborted) return;
    const { notify, appliedReports } = openJob;
    openJob.notify = new Set();
    openJob.appliedReports = new Set();
    // The state is copied because the planner goes on changing it while the write is in flight.
    const ledger: Ledger = { epoch: this.term.epoch, ...schedule, flow: structuredClone(openJob.work.state) };
    try {
      openJob.version = await records.swap(ledgers, job, openJob.version, ledger);
    } catch (error) {
      this.#close(job);
      // The job is then reopened from its last stored ledger, and stops before it applies the report that made it too
      // large.
      if (error instanceof RecordTooLarge) return stopJob(this.app.store, job, OUTGROWN);
      throw error;
    }
    if (openJob.version === undefined) {
      this.#close(job);
      this.refresh(job);
      return;
    }

    const ended = ledger.state !== 'running';
    const after = (promise: Promise<unknown>): unknown => promise.catch((error) => this.leader.onError(error, job));
    for (const worker of notify) after(queues.publish(inboxOf(worker), { worker, job }));
    this.leader.announce(job, ended || ledger.flow.rounds !== openJob.rounds);
    openJob.rounds = ledger.flow.rounds;
    openJob.workers = new Set(ledger.attempts.map(({ worker }) => worker));
    if (ended) {
      this.#close(job);
      this.app.log.info({ job, state: ledger.state }, 'Job ended');
    } else for (const attempt of appliedReports) after(records.remove(reports, reportId(job, attempt)));
    if (ended || appliedReports.size > 0) this.leader.sweep(job);
  }

  /** Forgets a job. After a write that failed, or may have, its state must be read from the ledger again. */
  #close(job: string): void {
    this.#openJobs.delete(job);
    this.leader.react([{ type: 'close', job }]);
  }
}
