import { CREATION_MS, sweepInputs } from '../shared/jobs/cleanup.ts';
import type { App } from '../shared/model/app.ts';
import { heartbeats } from '../shared/model/heartbeat.ts';
import { jobs, unfinished } from '../shared/model/job.ts';
import { CLUSTER, rosters } from '../shared/model/leader.ts';
import { JOBS_FOLDER, ledgers } from '../shared/model/ledger.ts';
import { pause } from '../shared/platform/background.ts';
import { hasLeft } from '../shared/scheduling/worker-state.ts';
import { sweepJob, trimLog } from './sweep-job.ts';

const VISIT_MS = 1000;
const LONGEST_ROUND_MS = 30_000;
/**
 * After a round, the sweeper waits this many times as long as the round took, so it uses little CPU however much is
 * stored.
 */
const REST_FACTOR = 200;
const OLD_JOBS_EACH_ROUND = 10;
/** A worker that has left stays in the status for this long. */
const DEPARTED_MS = 60_000;

/**
 * Sweeps a job soon after it changes. Periodic rounds also check old jobs, a few at a time, for garbage that no event
 * announces: the late writes of an abandoned attempt, or the rest of an interrupted deletion.
 */
export class Sweeper {
  readonly #due = new Set<string>();
  #oldFolders: string[] = [];
  #lastLedger: string | undefined;

  constructor(
    private readonly app: App,
    private readonly signal: AbortSignal,
  ) {}

  /** The job must have had a record at some time. */
  visit(job: string): void {
    this.#due.add(job);
  }

  /** Resolves when the signal aborts. */
  async run(): Promise<void> {
    await Promise.all([this.#keepVisiting(), this.#keepMakingRounds()]);
  }

  async #keepVisiting(): Promise<void> {
    while (await pause(VISIT_MS, this.signal)) {
      for (const job of [...this.#due]) {
        if (this.signal.aborted) return;
        this.#due.delete(job);
        const complete = await sweepJob(this.app.store, job).catch((error) => this.#warn(error, job));
        if (!complete) this.visit(job);
      }
    }
  }

  async #keepMakingRounds(): Promise<void> {
    const periodMs = Math.max(VISIT_MS, Math.min(LONGEST_ROUND_MS, this.app.settings.keepInput));
    for (let restMs = periodMs; await pause(restMs, this.signal); ) {
      const startedMs = performance.now();
      await this.round(Date.now()).then(
        () => {
          restMs = Math.max(periodMs, REST_FACTOR * (performance.now() - startedMs));
        },
        (error) => this.#warn(error),
      );
    }
  }

  async round(now: number): Promise<void> {
    const { store, settings } = this.app;
    await this.#forgetDeparted(now);
    await this.#checkUnfinished(now);
    await this.#checkOldJobs();
    await sweepInputs(store, now, settings.keepInput);
  }

  async #forgetDeparted(now: number): Promise<void> {
    const { records } = this.app.store;
    for (const { id, state, changes } of (await records.get(rosters, CLUSTER))?.value.workers ?? []) {
      if (hasLeft(state) && changes.every(({ at }) => now - at > DEPARTED_MS)) await records.remove(heartbeats, id);
    }
  }

  async #checkUnfinished(now: number): Promise<void> {
    const { store } = this.app;
    for (const { id, value } of await store.records.list(unfinished)) {
      if (await store.records.get(jobs, id)) {
        this.visit(id);
        await trimLog(store, id);
      } else if (now - value.markedAt > CREATION_MS) await store.records.remove(unfinished, id);
    }
  }

  /** The folders are listed once for each pass through them all, so a round's cost does not grow with their number. */
  async #checkOldJobs(): Promise<void> {
    const { records, blobs } = this.app.store;
    if (this.#oldFolders.length === 0) this.#oldFolders = await blobs.list(JOBS_FOLDER);
    for (const job of this.#oldFolders.splice(-OLD_JOBS_EACH_ROUND)) this.visit(job);

    const page = await records.list(ledgers, { after: this.#lastLedger, limit: OLD_JOBS_EACH_ROUND });
    this.#lastLedger = page.at(-1)?.id;
    for (const { id } of page) if (!(await records.get(jobs, id))) this.visit(id);
  }

  #warn(error: unknown, job?: string): void {
    if (!this.signal.aborted) this.app.log.warn({ err: error, job }, 'The sweeper will try again');
  }
}
