import { availableParallelism } from 'node:os';
import { entries, entryId, inputStateAt, readInputState } from '../shared/connectors/upload/input-log.ts';
import { stopJob } from '../shared/jobs/stop.ts';
import type { App } from '../shared/model/app.ts';
import type { Heartbeat } from '../shared/model/heartbeat.ts';
import { type Job, jobs } from '../shared/model/job.ts';
import {
  type Attempt,
  type Ledger,
  ledgers,
  OUTGROWN,
  type Report,
  reportId,
  reports,
} from '../shared/model/ledger.ts';
import { ifSmall, inboxOf, type NewJob, type Notice, type SmallUpload } from '../shared/model/messages.ts';
import type { PlannedTask, TaskOutput } from '../shared/model/task.ts';
import { coalesced } from '../shared/platform/background.ts';
import type { ReactorEvent } from '../shared/scheduling/reactor.ts';
import type { Schedule } from '../shared/scheduling/running.ts';
import { RecordTooLarge, type Stored, type Version } from '../shared/store/store.ts';
import { type JobInput, withResults } from './awaited-results.ts';
import type { Term } from './election.ts';
import { Followers } from './followers.ts';
import { JobWork } from './job-work.ts';
import { Reminders } from './reminders.ts';

export type LeaderEvent = ReactorEvent<PlannedTask, TaskOutput>;

/** What the ledger writer needs of the rest of the leader. */
export interface LeaderContext {
  react(events: LeaderEvent[]): void;
  scheduleOf(job: string): Schedule<PlannedTask> | undefined;
  /** `settled` means that the job ended, paused or published results. */
  announce(job: string, ledger: Ledger, settled: boolean): void;
  sweep(job: string): void;
  /** For a job that has ended and is known to have left nothing to sweep. */
  retire(job: string): void;
  onError(error: unknown, job: string): void;
}

/** A job that the reactor has open. The reactor's state is ahead of the stored ledger until pending writes finish. */
interface OpenJob {
  job: Job;
  /** Kept until a worker has been given it. */
  upload?: SmallUpload;
  work: JobWork;
  version: Version | undefined;
  /** The attempts in the ledger as last written, and how many rounds it had published. */
  attempts: Attempt[];
  rounds: number;
  /** The workers to notify, and the attempts whose reports to remove, once the next write has succeeded. */
  notify: Set<string>;
  appliedReports: Set<string>;
}

/** How many ended attempts a ledger keeps. A stream keeps fewer, because its ledger is written for every batch. */
const TIMELINE_LENGTH = { stream: 40, batch: 200 };
/** Beyond this many open jobs, a new one's upload is not kept, so that a backlog cannot fill the leader's memory. */
const MOST_UPLOADS = 300;

function measure(output: TaskOutput, { spec, size }: PlannedTask): { size: number; spills?: number } {
  if (output.kind === 'merge' && spec.kind === 'merge') return { size: (output.to ?? spec.to) - spec.from };
  return output.kind === 'range' && spec.kind === 'range'
    ? { size: output.to - spec.from, spills: output.spills }
    : { size };
}

/** Whether the job was done by its first attempt. That was a fused task, which stores nothing but its results. */
const wasOneTask = ({ state, timeline }: Ledger): boolean => state === 'done' && timeline.length === 1;

/** Loads jobs into the reactor from the store, and writes the reactor's decisions to their ledgers. */
export class LedgerWriter {
  readonly #openJobs = new Map<string, OpenJob>();
  readonly #reminders = new Reminders();
  readonly #followers: Followers;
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
    this.#followers = new Followers(app, term.signal, this.refresh);
  }

  holdsWork(worker: string): boolean {
    return [...this.#openJobs.values()].some(({ attempts }) => attempts.some((each) => each.worker === worker));
  }

  /** Takes on a job without reading anything. If it has a ledger after all, the first write fails, and it is then read. */
  openNew({ job, input, upload }: NewJob): void {
    if (this.#openJobs.has(job.id)) return;
    if (job.from) this.refresh(job.id);
    else this.#open(job, { input }, undefined, [], this.#openJobs.size < MOST_UPLOADS ? upload : undefined);
  }

  /** Finds what has changed in these jobs and in the open ones. The reads are made together, so they take few requests. */
  async checkAll(ids: string[]): Promise<void> {
    const { records } = this.app.store;
    const check = async (id: string): Promise<void> => {
      const input = this.#openJobs.get(id)?.work.state.input;
      if (!input) return this.refresh(id);
      const [job, nextEntry] = await Promise.all([
        records.get(jobs, id),
        input.closed ? undefined : records.get(entries, entryId(id, input.batches + 1)),
      ]);
      if (!job || job.value.stop || nextEntry || this.#hasResumed(job.value)) this.refresh(id);
    };
    await Promise.all([...new Set([...ids, ...this.#openJobs.keys()])].map(check));
  }

  /** Notifies again the workers whose heartbeats show that they have missed an attempt. */
  remind(beats: ReadonlyMap<string, Heartbeat>): void {
    const listed = Array.from(this.#openJobs, ([job, { attempts }]): [string, Attempt[]] => [job, attempts]);
    for (const notice of this.#reminders.due(listed, beats)) this.#send(notice);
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
    const [job, first, ledger] = await Promise.all([
      store.records.get(jobs, id),
      openJob?.job.stream ? undefined : store.records.get(entries, entryId(id, 1)),
      openJob ? undefined : store.records.get(ledgers, id),
    ]);
    // Only a stream has more than one entry. Any other job lacks its entry only if it was made between the two reads.
    const sent = !job || first?.value.last ? inputStateAt(first?.value) : await readInputState(store, id);
    const known = (openJob?.work.state ?? ledger?.value.flow)?.input;
    const found: JobInput = job ? await withResults(store, job.value, sent, known) : { input: sent };
    const { input } = found;
    if (openJob !== this.#openJobs.get(id)) return this.refresh(id);
    if (job && this.#hasResumed(job.value)) {
      // The job's options or its code have changed, so it is opened anew from its ledger.
      this.#close(id);
      this.refresh(id);
    } else if (openJob) {
      const reason = job ? (job.value.stop ?? found.failure) : 'cancelled';
      if (reason) this.leader.react([{ type: 'stop', job: id, reason }]);
      else if (openJob.work.feed(input)) this.leader.react([{ type: 'input', job: id, arriving: !!input.arriving }]);
    } else if (ledger && (!job || ledger.value.state !== 'running')) this.leader.sweep(id);
    else if (ledger && ledger.value.epoch > this.term.epoch) this.term.stepDown();
    else if (job && ledger) await this.#adopt(job.value, ledger);
    else if (job) this.#open(job.value, found, undefined, []);
  }

  #hasResumed({ id, resumes = 0 }: Job): boolean {
    const openJob = this.#openJobs.get(id);
    return openJob !== undefined && resumes > (openJob.job.resumes ?? 0);
  }

  async #adopt(job: Job, ledger: Stored<Ledger>): Promise<void> {
    const { store } = this.app;
    const pending = (): Promise<Stored<Report>[]> => store.records.list(reports, { prefix: reportId(job.id, '') });
    // The input is read after the ledger, so that it cannot be older than what the ledger has seen of it.
    const [sent, reported] = await Promise.all([readInputState(store, job.id), pending()]);
    const input = await withResults(store, job, sent, ledger.value.flow.input);
    if (this.#openJobs.has(job.id)) return this.refresh(job.id);
    this.#open(job, input, ledger, reported);
    // A report that arrived during the reads above was ignored, because the job was not open yet.
    this.takeReports(await pending());
  }

  /**
   * Opens a job in the reactor. That causes a write, which puts this leader's epoch on the ledger before any worker is
   * notified.
   */
  #open(
    job: Job,
    { input, failure }: JobInput,
    ledger: Stored<Ledger> | undefined,
    pending: Stored<Report>[],
    upload?: SmallUpload,
  ): void {
    const { id, descriptor, balancer, stream, stop = failure } = job;
    const cores = this.app.instance.sandbox ? availableParallelism() : undefined;
    const work = new JobWork(job, ledger?.value.flow, cores);
    work.feed(input);
    const { rounds } = work.state;
    this.#openJobs.set(id, {
      job,
      upload,
      work,
      version: ledger?.version,
      rounds,
      attempts: [],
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
    // A job that it waits for may have ended since it was read, when this one was not yet open to be told.
    if (job.from && !input.results) this.refresh(id);
  }

  async #writeLedger(job: string): Promise<void> {
    const { records } = this.app.store;
    const openJob = this.#openJobs.get(job);
    const schedule = this.leader.scheduleOf(job);
    if (!openJob || !schedule || this.term.signal.aborted) return;
    const { notify, appliedReports } = openJob;
    openJob.notify = new Set();
    openJob.appliedReports = new Set();
    const ended = schedule.state !== 'running';
    // A running job's planner goes on changing its state while the write is in flight. JSON is the quicker way to copy that.
    const flow: Ledger['flow'] = ended ? openJob.work.state : JSON.parse(JSON.stringify(openJob.work.state));
    const ledger: Ledger = { epoch: this.term.epoch, ...schedule, flow };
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

    this.#notify(notify, openJob, ledger);
    this.leader.announce(job, ledger, ended || !!ledger.flow.pause || ledger.flow.rounds !== openJob.rounds);
    const listed = new Set(ledger.attempts.map(({ id }) => id));
    const someEnded = appliedReports.size > 0 || openJob.attempts.some(({ id }) => !listed.has(id));
    openJob.rounds = ledger.flow.rounds;
    openJob.attempts = ledger.attempts;
    if (listed.size > 0) openJob.upload = undefined;
    if (ended) {
      this.#close(job);
      this.app.log.info({ job, state: ledger.state }, 'Job ended');
      for (const [id, other] of this.#openJobs) if (other.job.from?.some((from) => from.job === job)) this.refresh(id);
      // These may have been deleted, and kept only for this job's sake.
      for (const from of openJob.job.from ?? []) this.leader.sweep(from.job);
    } else {
      if (this.#openJobs.get(job) === openJob) this.#followers.update(openJob.job, ledger.flow);
      for (const attempt of appliedReports)
        records.remove(reports, reportId(job, attempt)).catch((error) => this.leader.onError(error, job));
    }
    if (appliedReports.size === 0 && !openJob.job.stream && wasOneTask(ledger)) this.leader.retire(job);
    else if (ended || someEnded) this.leader.sweep(job);
  }

  #notify(workers: ReadonlySet<string>, { job, upload }: OpenJob, ledger: Ledger): void {
    if (workers.size === 0) return;
    const shared = ifSmall(
      { job, upload, ledger: { ...ledger, attempts: [], timeline: [] } },
      this.app.settings.queueBytes,
    );
    for (const worker of workers) {
      const attempts = ledger.attempts.filter((attempt) => attempt.worker === worker);
      const copy = shared && attempts.length > 0 ? { ...shared, ledger: { ...shared.ledger, attempts } } : undefined;
      this.#send({ worker, job: job.id, copy });
    }
  }

  #send(notice: Notice): void {
    const { worker, job } = notice;
    this.app.store.queues.publish(inboxOf(worker), notice, worker).catch((error) => this.leader.onError(error, job));
  }

  /** Forgets a job. After a write that failed, or may have, its state must be read from the ledger again. */
  #close(job: string): void {
    this.#openJobs.delete(job);
    this.#followers.stop(job);
    this.leader.react([{ type: 'close', job }]);
  }
}
