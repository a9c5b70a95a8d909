import type { WorkerHistory } from '../../model/leader.ts';
import { seededRandom } from '../../platform/random.ts';
import type { HeartbeatEvent } from '../membership.ts';
import type { Attempt, Schedule } from '../running.ts';
import type { Outcome } from '../scheduled-job.ts';
import { Agenda } from './agenda.ts';
import type { Scenario } from './scenario.ts';
import { type DrawnJob, drawJob, type Piece, type SimulatedTask, type WorkState } from './work.ts';

export const HEARTBEAT_MS = 1000;
export const RECONCILE_MS = 5000;
const MESSAGE_MS = 1;

export interface SimulatedLedger extends Schedule<SimulatedTask> {
  epoch: number;
  work: WorkState;
}

export interface SimulatedReport {
  type: 'report';
  job: string;
  attempt: string;
  outcome: Outcome<Piece>;
}

export type Message = SimulatedReport | { type: 'job' } | { type: 'worker'; worker: string };

export interface Listener {
  receive(message: Message): void;
}

export interface Participant {
  /** Its heartbeat record as it stands now. */
  heartbeat(): HeartbeatEvent | undefined;
  /** Takes in the attempts that a job's ledger gives it. */
  follow(job: string, attempts: readonly Attempt<SimulatedTask>[]): void;
}

/** The store, the network and the clock that simulated leaders and workers share. */
export class World {
  readonly agenda = new Agenda();
  readonly random: () => number;
  readonly jobs: ReadonlyMap<string, DrawnJob>;
  /** A ledger is never changed, so the object itself serves as its version. */
  readonly ledgers = new Map<string, SimulatedLedger>();
  readonly firstLedgers = new Map<string, SimulatedLedger>();
  /** By attempt. */
  readonly reports = new Map<string, SimulatedReport>();
  readonly workers = new Map<string, Participant>();
  readonly leaders = new Set<Listener>();
  roster: WorkerHistory[] = [];
  /** When the current work will be over, as far as is known. */
  busyUntilMs = 0;
  /** Attempts that workers began, and those of them that were speculative. */
  readonly begun = { attempts: 0, twins: 0 };

  constructor(readonly scenario: Scenario) {
    this.random = seededRandom(scenario.seed);
    this.jobs = new Map(
      scenario.jobs.map((job, index) => drawJob(job, index + 1, this.random)).map((job) => [job.id, job]),
    );
  }

  chance(probability: number): boolean {
    return probability > 0 && this.random() < probability;
  }

  publish(message: Message): void {
    for (const leader of this.leaders) {
      if (!this.chance(this.scenario.lostMessages)) this.agenda.after(MESSAGE_MS, () => leader.receive(message));
    }
  }

  /** A worker whose notice is lost reads the ledger later, on its slow timer. */
  notify(job: string, workers: ReadonlySet<string>): void {
    const shares = this.#shares(job, workers);
    for (const [id, attempts] of shares) {
      if (this.chance(this.scenario.lostMessages))
        this.agenda.after(this.random() * RECONCILE_MS, () => this.look(job, id));
      else this.workers.get(id)?.follow(job, attempts);
    }
  }

  look(job: string, worker: string): void {
    this.workers.get(worker)?.follow(job, this.#shares(job, new Set([worker])).get(worker) ?? []);
  }

  #shares(job: string, workers: ReadonlySet<string>): Map<string, Attempt<SimulatedTask>[]> {
    const shares = new Map<string, Attempt<SimulatedTask>[]>();
    for (const worker of workers) shares.set(worker, []);
    for (const attempt of this.ledgers.get(job)?.attempts ?? []) shares.get(attempt.worker)?.push(attempt);
    return shares;
  }
}
