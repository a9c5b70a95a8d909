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

/** What the keeper needs of the rest of the leader. */
export interface LeaderContext {
  react(events: LeaderEvent[]): void;
  scheduleOf(job: string): Schedule<PlannedTask> | undefined;
  /** `settled` means that the job ended or published results. */
  announce(job: string, settled: boolean): void;
  sweep(job: string): void;
  onError(error: unknown, job: string): void;
}

/** A job that the reactor has open. What the reactor holds is ahead of the ledger by the writes still to come. */
interface OpenJob {
  work: JobWork;
  version: Version | undefined;
  /** The workers in the ledger as last written, and how many rounds it had published. */
  workers: Set<string>;
  rounds: number;
  /** To be told, and reports to be removed, once the next write has succeeded. */
  notify: Set<string>;
  spent: Set<string>;
}

/** A stream's ledger is written for every batch, so it carries less. */
const TIMELINE_LENGTH = { stream: 40, batch: 200 };

function measure(output: TaskOutput, { spec, size }: PlannedTask): { size: number; spills?: number } {
  return output.kind === 'range' && spec.kind === 'range'
    ? { size: output.to - spec.from, spills: output.spills }
    : { size };
}

/** Keeps the reactor and the ledgers in step: loads jobs into the one, and writes its decisions to the other. */
export class LedgerWriter {
  readonly #claims = new Map<string, OpenJob>();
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
    return [...this.#claims.values()].some(({ workers }) => workers.has(worker));
  }

  save(job: string, notify: Iterable<string>): void {
    for (const worker of notify) this.#claims.get(job)?.notify.add(worker);
    this.#write(job);
  }

  takeReports(stored: Stored<Report>[]): void {
    this.#react([], stored);
  }

  #react(events: LeaderEvent[], stored: Stored<Report>[]): void {
    const reported = new Set<string>();
    for (const { id, value: outcome } of stored) {
      const [job, attempt] = id.split('/');
      this.#claims.get(job)?.spent.add(attempt);
      events.push({ type: 'report', job, attempt, outcome });
      reported.add(job);
    }
    this.leader.react(events);
    for (const job of reported) {
      const claim = this.#claims.get(job);
      // A report that decided nothing brought no write, and it takes one to be sure that the report may go.
      if (claim && claim.spent.size > 0) this.#write(job);
      if (!claim) this.leader.sweep(job);
    }
  }

  async #refresh(id: string): Promise<void> {
    const { store } = this.app;
    const claim = this.#claims.get(id);
    const [job, input, ledger] = await Promise.all([
      store.records.get(jobs, id),
      readInputState(store, id),
      claim ? undefined : store.records.get(ledgers, id),
    ]);
    if (claim) {
      if (claim !== this.#claims.get(id)) return;
      if (!job || job.value.stop)
        this.leader.react([{ type: 'stop', job: id, reason: job?.value.stop ?? 'cancelled' }]);
      else if (claim.work.feed(input)) this.leader.react([{ type: 'input', job: id, arriving: !!input.arriving }]);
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
    // A report that came meanwhile found no claim.
    this.takeReports(await pending());
  }

  /** The reactor answers with a write, which stamps this epoch on the ledger before any worker hears a thing. */
  #open(job: Job, input: Ledger['flow']['input'], ledger: Stored<Ledger> | undefined, pending: Stored<Report>[]): void {
    const { id, descriptor, balancer, stream, stop } = job;
    const cores = this.app.instance.sandbox ? availableParallelism() : undefined;
    const work = new JobWork(job, ledger?.value.flow, cores);
    work.feed(input);
    const { rounds } = work.state;
    this.#claims.set(id, {
      work,
      version: ledger?.version,
      rounds,
      workers: new Set(),
      notify: new Set(),
      spent: new Set(),
    });
    const spec = {
      id,
      work,
      balancer,
      blueprint: descriptor.name,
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
    const claim = this.#claims.get(job);
    const schedule = this.leader.scheduleOf(job);
    if (!claim || !schedule || this.term.signal.aborted) return;
    const { notify, spent } = claim;
    claim.notify = new Set();
    claim.spent = new Set();
    // A copy, since the flow moves on while the write is in flight.
    const ledger: Ledger = { epoch: this.term.epoch, ...schedule, flow: structuredClone(claim.work.state) };
    try {
      claim.version = await records.swap(ledgers, job, claim.version, ledger);
    } catch (error) {
      this.#close(job);
      // The job is then opened from its last ledger, and ends before it can take in what made it too large.
      if (error instanceof RecordTooLarge) return stopJob(this.app.store, job, OUTGROWN);
      throw error;
    }
    if (claim.version === undefined) {
      this.#close(job);
      this.refresh(job);
      return;
    }

    const ended = ledger.state !== 'running';
    const after = (promise: Promise<unknown>): unknown => promise.catch((error) => this.leader.onError(error, job));
    for (const worker of notify) after(queues.publish(inboxOf(worker), { worker, job }));
    this.leader.announce(job, ended || ledger.flow.rounds !== claim.rounds);
    claim.rounds = ledger.flow.rounds;
    claim.workers = new Set(ledger.attempts.map(({ worker }) => worker));
    if (ended) {
      this.#close(job);
      this.app.log.info({ job, state: ledger.state }, 'Job ended');
    } else for (const attempt of spent) after(records.remove(reports, reportId(job, attempt)));
    if (ended || spent.size > 0) this.leader.sweep(job);
  }

  /** After a write that failed or may have, only the ledger can say where the job stands. */
  #close(job: string): void {
    this.#claims.delete(job);
    this.leader.react([{ type: 'close', job }]);
  }
}
