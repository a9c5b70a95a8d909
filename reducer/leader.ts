import type { App } from '../shared/model/app.ts';
import { type Heartbeat, heartbeats } from '../shared/model/heartbeat.ts';
import { unfinished } from '../shared/model/job.ts';
import type { WorkerHistory } from '../shared/model/leader.ts';
import { CLUSTER, rosters } from '../shared/model/leader.ts';
import { type Ledger, reportId, reports } from '../shared/model/ledger.ts';
import { type Event, events, ifSmall, progress, type Update } from '../shared/model/messages.ts';
import type { PlannedTask, TaskOutput } from '../shared/model/task.ts';
import { coalesced, pause } from '../shared/platform/background.ts';
import type { Clock } from '../shared/scheduling/clock.ts';
import { Reactor } from '../shared/scheduling/reactor.ts';
import { isRemote, type Stored } from '../shared/store/store.ts';
import type { Term } from './election.ts';
import { type LeaderEvent, LedgerWriter } from './ledger-writer.ts';
import { Sweeper } from './sweeper.ts';

const RECONCILE_MS = 5000;
const ANNOUNCE_MS = 200;
/** A fused round is about to end, and has no progress to show, so it is announced only if it is held up. */
const ANNOUNCE_FUSED_MS = 1000;

const readClock = (): Clock => ({ wallMs: Date.now(), steadyMs: performance.now() });

/** Leads until the term is over. */
export async function lead(app: App, term: Term): Promise<void> {
  const { records } = app.store;
  const [roster, beats] = await Promise.all([records.get(rosters, CLUSTER), records.list(heartbeats)]);
  await new Leader(app, term, roster?.value.workers ?? []).start(beats);
}

/** The shell around the reactor: turns messages and records into its events, and its effects into writes. */
class Leader {
  readonly #reactor: Reactor<PlannedTask, TaskOutput>;
  readonly #ledgerWriter: LedgerWriter;
  readonly #sweeper: Sweeper;
  readonly #announcements = new Map<string, NodeJS.Timeout>();
  #alarm: { atMs: number; timer: NodeJS.Timeout } | undefined;
  #reconcileAtMs = 0;
  #rosterSaved = true;

  /** Reconciling retries whatever failed, so an error makes it happen at the next roll call. */
  readonly #onError = (error: unknown, job?: string): void => {
    this.#reconcileAtMs = 0;
    if (!this.term.signal.aborted)
      this.app.log.warn({ err: error, job: job || undefined }, 'The leader will try again');
  };
  readonly #reconcile = coalesced(() => this.#readEverything(), this.#onError);
  readonly #saveRoster = coalesced(() => this.#writeRoster(), this.#onError);

  constructor(
    private readonly app: App,
    private readonly term: Term,
    roster: WorkerHistory[],
  ) {
    const { maxAttempts, heartbeat: rollCallMs } = app.settings;
    const { epoch, lapsedLeader } = term;
    this.#reactor = new Reactor({ epoch, lapsedLeader, maxAttempts, rollCallMs, roster }, readClock());
    this.#sweeper = new Sweeper(app, term.signal);
    this.#ledgerWriter = new LedgerWriter(app, term, {
      react: (reactorEvents) => this.#react(reactorEvents),
      scheduleOf: (job) => this.#reactor.scheduleOf(job),
      announce: (job, ledger, settled) => this.#announce(job, ledger, settled),
      sweep: (job) => this.#sweeper.visit(job),
      retire: (job) => this.#sweeper.retire(job),
      onError: this.#onError,
    });
  }

  async start(beats: Stored<Heartbeat>[]): Promise<void> {
    const { signal } = this.term;
    signal.addEventListener('abort', () => clearTimeout(this.#alarm?.timer));
    // The workers must be known before any job is, or the attempts in its ledger would count as lost.
    await this.#rollCall(beats);
    const onMessage = (event: Event): unknown => this.#handle(event).catch(this.#onError);
    await this.app.store.queues.tail(events, { onMessage, onGap: () => this.#reconcile() }, signal);
    void this.#runRollCalls();
    void this.#sweeper.run();
  }

  async #runRollCalls(): Promise<void> {
    const { store, settings } = this.app;
    let nextAtMs: number;
    do {
      // The interval runs from the start of a roll call, so that a slow store does not delay noticing a dead worker.
      nextAtMs = performance.now() + settings.heartbeat;
      if (performance.now() >= this.#reconcileAtMs) this.#reconcile();
      await store.records
        .list(heartbeats)
        .then((beats) => this.#rollCall(beats))
        .catch(this.#onError);
    } while (await pause(Math.max(nextAtMs - performance.now(), 0), this.term.signal));
  }

  async #handle(event: Event): Promise<void> {
    const { records } = this.app.store;
    if (event.type === 'job') {
      if (event.copy) this.#ledgerWriter.openNew(event.copy);
      else this.#ledgerWriter.refresh(event.job);
    } else if (event.type === 'progress') this.#react([event]);
    else if (event.type === 'report') {
      if (event.copy)
        return this.#react([{ type: 'report', job: event.job, attempt: event.attempt, outcome: event.copy }]);
      const report = await records.get(reports, reportId(event.job, event.attempt));
      if (report) this.#ledgerWriter.takeReports([report]);
    } else {
      const stored = await records.get(heartbeats, event.worker);
      if (!stored) return;
      await this.#collectFinalReports([stored]);
      this.#react([{ type: 'heartbeat', worker: stored.id, beat: stored.value }]);
    }
  }

  async #rollCall(stored: Stored<Heartbeat>[]): Promise<void> {
    await this.#collectFinalReports(stored);
    const beats = new Map(stored.map(({ id, value }) => [id, value]));
    this.#react([{ type: 'roll-call', beats, isStoreSlow: this.term.isStoreSlow?.() }]);
    this.#ledgerWriter.remind(beats);
  }

  /** A worker reports before it quits. Its reports must reach the reactor first, or their work would be redone. */
  async #collectFinalReports(beats: Stored<Heartbeat>[]): Promise<void> {
    if (!beats.some(({ id, value }) => value.phase === 'quit' && this.#ledgerWriter.holdsWork(id))) return;
    this.#ledgerWriter.takeReports(await this.app.store.records.list(reports));
  }

  /** Reads all unfinished jobs and all reports again, in case a message about one was lost. */
  async #readEverything(): Promise<void> {
    const { records } = this.app.store;
    this.#reconcileAtMs = performance.now() + RECONCILE_MS;
    if (!this.#rosterSaved) this.#saveRoster();
    const [marked, reported] = await Promise.all([records.list(unfinished), records.list(reports)]);
    this.#ledgerWriter.takeReports(reported);
    await this.#ledgerWriter.checkAll(marked.map(({ id }) => id).filter((id) => !this.#sweeper.isRetiring(id)));
  }

  #react(reactorEvents: LeaderEvent[]): void {
    if (this.term.signal.aborted) return;
    const effects = this.#reactor.react(reactorEvents, readClock());
    this.#setAlarm(this.#reactor.dueAtMs);
    for (const effect of effects) {
      if (effect.type === 'save') this.#ledgerWriter.save(effect.job, effect.notify);
      else this.#saveRoster();
    }
  }

  #setAlarm(atMs: number): void {
    if (atMs === this.#alarm?.atMs) return;
    clearTimeout(this.#alarm?.timer);
    const ring = (): void => {
      this.#alarm = undefined;
      this.#react([]);
    };
    // No timer is needed for a time beyond the next roll call, because every roll call sets the alarm again.
    const waitMs = Math.ceil(atMs - performance.now());
    this.#alarm =
      waitMs <= this.app.settings.heartbeat ? { atMs, timer: setTimeout(ring, Math.max(waitMs, 0)) } : undefined;
  }

  async #writeRoster(): Promise<void> {
    const { records } = this.app.store;
    const { epoch, signal } = this.term;
    this.#rosterSaved = false;
    const stored = await records.get(rosters, CLUSTER);
    if (stored && stored.value.epoch > epoch) this.term.stepDown();
    if (signal.aborted) return;
    const version = await records.swap(rosters, CLUSTER, stored?.version, { epoch, workers: this.#reactor.roster() });
    this.#rosterSaved = version !== undefined;
    if (this.#rosterSaved) this.#publish({ type: 'cluster' });
    else this.#saveRoster();
  }

  /**
   * Tells web and the notifier that a job changed. Unless the job ended or published results, the message is delayed a
   * little, so that a short job is announced only once.
   */
  #announce(job: string, ledger: Ledger, settled: boolean): void {
    const { store, settings } = this.app;
    const copy = ledger.state !== 'running' && isRemote(store) ? ifSmall(ledger, settings.queueBytes) : undefined;
    const delayMs = ledger.flow.round?.fused ? ANNOUNCE_FUSED_MS : ANNOUNCE_MS;
    const send = (): void => {
      clearTimeout(this.#announcements.get(job));
      this.#announcements.delete(job);
      this.#publish({ type: 'job', job, settled, copy });
    };
    // Delays end on common boundaries, so that the announcements of many jobs share a request.
    const waitMs = 2 * delayMs - (performance.now() % delayMs);
    if (settled) send();
    else if (!this.#announcements.has(job)) this.#announcements.set(job, setTimeout(send, waitMs));
  }

  #publish(update: Update): void {
    if (!this.term.signal.aborted) this.app.store.queues.publish(progress, update).catch(this.#onError);
  }
}
