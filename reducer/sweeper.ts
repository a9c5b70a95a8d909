import { extendCatalog, LEAST_ADDED, unmark, updateCatalog } from '../shared/jobs/catalog.ts';
import { CREATION_MS, sweepInputs } from '../shared/jobs/cleanup.ts';
import { discardDrafts } from '../shared/jobs/drafts.ts';
import type { App } from '../shared/model/app.ts';
import { heartbeats } from '../shared/model/heartbeat.ts';
import { jobs, unfinished } from '../shared/model/job.ts';
import { CLUSTER, rosters } from '../shared/model/leader.ts';
import { JOBS_FOLDER, ledgers } from '../shared/model/ledger.ts';
import { pause } from '../shared/platform/background.ts';
import { hasLeft } from '../shared/scheduling/worker-state.ts';
import { isOrphan, sweepJob, trimLog } from './sweep-job.ts';

const VISIT_MS = 1000;
/** Visits rest for this many times as long as the slowest took, so a huge job or a slow store is swept less often. */
const VISIT_REST_FACTOR = 2;
const CATALOG_MS = 4000;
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
  readonly #worked = new Set<string>();
  readonly #retiring = new Set<string>();
  /** It starts high, so that a new leader looks at once. */
  #visitsSinceCatalog = LEAST_ADDED;
  #oldFolders: string[] = [];
  #lastLedger: string | undefined;

  constructor(
    private readonly app: App,
    private readonly signal: AbortSignal,
  ) {}

  /** The job must have had a record at some time, or be past the time in which it could get one. */
  visit(job: string): void {
    this.#due.add(job);
  }

  /** For a job that has ended and left no garbage, so that only its mark in `unfinished` has to go. */
  retire(job: string): void {
    this.#retiring.add(job);
  }

  isRetiring(job: string): boolean {
    return this.#retiring.has(job);
  }

  /** Resolves when the signal aborts. */
  async run(): Promise<void> {
    await Promise.all([this.#keepVisiting(), this.#keepMakingRounds()]);
  }

  async #keepVisiting(): Promise<void> {
    // An earlier leader may be about to write what it read long ago. After this write, it cannot.
    await updateCatalog(this.app.store, []).catch((error) => this.#warn(error));
    for (let restMs = VISIT_MS; await pause(restMs, this.signal); ) {
      this.#visitsSinceCatalog += this.#due.size + this.#retiring.size;
      await this.#retireAll().catch((error) => this.#warn(error));
      await this.#catalogNewJobs().catch((error) => this.#warn(error));
      let longestMs = 0;
      for (const job of [...this.#due]) {
        if (this.signal.aborted) return;
        this.#due.delete(job);
        const startedMs = performance.now();
        const complete = await sweepJob(this.app.store, job, discardDrafts.bind(null, this.app)).catch((error) =>
          this.#warn(error, job),
        );
        if (!complete) this.visit(job);
        this.#worked.add(job);
        longestMs = Math.max(longestMs, performance.now() - startedMs);
      }
      restMs = Math.min(Math.max(VISIT_MS, VISIT_REST_FACTOR * longestMs), LONGEST_ROUND_MS);
    }
  }

  async #retireAll(): Promise<void> {
    const retired = [...this.#retiring];
    if (retired.length > 0) await unmark(this.app.store, retired);
    for (const job of retired) this.#retiring.delete(job);
  }

  /** Adds jobs to the catalog for a while, if enough may be new. A long history is taken in over many calls. */
  async #catalogNewJobs(): Promise<void> {
    const until = performance.now() + CATALOG_MS;
    while (this.#visitsSinceCatalog >= LEAST_ADDED && performance.now() < until && !this.signal.aborted) {
      if (!(await extendCatalog(this.app.store))) this.#visitsSinceCatalog = 0;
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

  /** Trims the logs of the jobs that have worked since the last round, and removes what is left of those that were never made. */
  async #checkUnfinished(now: number): Promise<void> {
    const { store } = this.app;
    const marks = await store.records.list(unfinished);
    const made = await Promise.all(marks.map(({ id }) => store.records.get(jobs, id)));
    for (const [index, { id, value }] of marks.entries()) {
      if (!made[index] && now - value.markedAt > CREATION_MS) this.visit(id);
    }
    for (const id of [...this.#worked]) {
      this.#worked.delete(id);
      await trimLog(store, id);
    }
  }

  /** The folders are listed once for each pass through them all, so a round's cost does not grow with their number. */
  async #checkOldJobs(): Promise<void> {
    const { records, blobs } = this.app.store;
    if (this.#oldFolders.length === 0) this.#oldFolders = await blobs.list(JOBS_FOLDER);
    for (const job of this.#oldFolders.splice(-OLD_JOBS_EACH_ROUND)) this.visit(job);

    const page = await records.list(ledgers, { after: this.#lastLedger, limit: OLD_JOBS_EACH_ROUND });
    this.#lastLedger = page.at(-1)?.id;
    const found = await Promise.all(page.map(({ id }) => records.get(jobs, id)));
    for (const [index, job] of found.entries()) if (!job || isOrphan(job.value)) this.visit(page[index].id);
    // This mends any line that a crash left out of date.
    await updateCatalog(
      this.app.store,
      page.map(({ id }) => id),
    );
  }

  #warn(error: unknown, job?: string): void {
    if (!this.signal.aborted) this.app.log.warn({ err: error, job }, 'The sweeper will try again');
  }
}
