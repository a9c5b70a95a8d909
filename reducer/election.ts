import type { App, Stop } from '../shared/model/app.ts';
import { CLUSTER, type Lease, leases } from '../shared/model/leader.ts';
import { pause } from '../shared/platform/background.ts';
import type { Stored } from '../shared/store/store.ts';

/** One period during which this reducer is the leader. */
export interface Term {
  epoch: number;
  /** The reducer that lost the lease without releasing it. */
  lapsedLeader?: string;
  /** Aborts when the term is over. */
  signal: AbortSignal;
  stepDown(): void;
  /** Whether the store has been slow to take the lease's renewal. The workers' heartbeats may then be held up too. */
  isStoreSlow?(): boolean;
}

/** Starts leading. It resolves once the leader is running, and the leader runs until the term's signal aborts. */
export type Lead = (app: App, term: Term) => Promise<void>;

const LAPSES_AFTER_RENEWALS = 3.5;
const SLOW_AFTER_RENEWALS = 1.5;
const CHECKS_PER_HEARTBEAT = 2;

/** Resolves after the first check of the lease, so a lone reducer is leading by then. Stopping releases the lease. */
export async function joinElection(app: App, lead: Lead): Promise<Stop> {
  const candidate = new Candidate(app, lead);
  const stopped = new AbortController();
  await candidate.step();
  const running = (async () => {
    while (await pause(candidate.waitMs, stopped.signal)) await candidate.step();
  })();
  return async () => {
    stopped.abort();
    await running;
    await candidate.resign();
  };
}

/**
 * Takes the lease when it has seen it unchanged for long enough by its own clock, so no two clocks are compared.
 *
 * The lease only keeps leaders from getting in each other's way. What makes a second leader harmless is the epoch in
 * each ledger, so a wrong guess here costs time and nothing else.
 */
class Candidate {
  readonly #name: string;
  #held: { lease: Stored<Lease>; term: AbortController } | undefined;
  #watched: { version: string; unchangedMs: number; seenAtMs: number } | undefined;
  #steppedAtMs = 0;
  #writtenAtMs = 0;
  #firstCheck = true;

  constructor(
    private readonly app: App,
    private readonly lead: Lead,
  ) {
    this.#name = `${app.name}/${app.instance.index}`;
  }

  /**
   * The time until the next step. It is counted from the start of the last one, so a slow store does not delay
   * renewals.
   */
  get waitMs(): number {
    const stepMs = this.app.settings.heartbeat / (this.#held ? 1 : CHECKS_PER_HEARTBEAT);
    return Math.max(this.#steppedAtMs + stepMs - performance.now(), 0);
  }

  async step(): Promise<void> {
    this.#steppedAtMs = performance.now();
    try {
      if (this.#held && !this.#held.term.signal.aborted && (await this.#renew(this.#held.lease))) return;
      await this.#checkLease();
    } catch (error) {
      // During an outage the holder cannot renew either, so the time for which the lease was unchanged is reset.
      this.#watched = undefined;
      this.app.log.warn({ err: error }, 'The election could not use the store. Trying again.');
    }
  }

  async resign(): Promise<void> {
    if (!this.#held) return;
    const { lease, term } = this.#held;
    term.abort();
    await this.app.store.records.swap(leases, CLUSTER, lease.version, { ...lease.value, holder: undefined });
  }

  async #renew({ version, value }: Stored<Lease>): Promise<boolean> {
    const lease = await this.#write(version, { ...value, renewedAt: Date.now() });
    if (lease && this.#held) this.#held.lease = lease;
    return lease !== undefined;
  }

  async #checkLease(): Promise<void> {
    const lease = await this.app.store.records.get(leases, CLUSTER);
    const held = this.#held;
    const mine = held !== undefined && lease?.value.epoch === held.lease.value.epoch;
    if (mine && !held.term.signal.aborted) {
      // A renewal that seemed to fail had gone through.
      held.lease = lease;
      return;
    }
    if (held && !mine) this.app.log.info({ leader: lease?.value.holder }, 'Another reducer leads now');
    held?.term.abort();
    this.#held = undefined;

    // The platform restarts an instance under its old name. If the first check finds that name on the lease, the holder
    // was this instance's previous process, and the lease can be taken at once.
    const inherited = this.#firstCheck && lease?.value.holder === this.#name;
    this.#firstCheck = false;
    if (mine || !lease?.value.holder) await this.#take(lease, undefined);
    else if (inherited || this.#hasLapsed(lease)) await this.#take(lease, lease.value.holder);
  }

  /**
   * Whether the lease has gone unchanged for too long. Each check adds at most one heartbeat interval, because a longer
   * gap means that this process was paused or cut off, and says nothing about the holder.
   */
  #hasLapsed({ version, value }: Stored<Lease>): boolean {
    const seenAtMs = performance.now();
    const last = this.#watched?.version === version ? this.#watched : undefined;
    const unchangedMs = last ? last.unchangedMs + Math.min(seenAtMs - last.seenAtMs, this.app.settings.heartbeat) : 0;
    this.#watched = { version, unchangedMs, seenAtMs };
    return unchangedMs >= LAPSES_AFTER_RENEWALS * value.renewMs;
  }

  async #take(earlier: Stored<Lease> | undefined, lapsedLeader: string | undefined): Promise<void> {
    const epoch = (earlier?.value.epoch ?? 0) + 1;
    const now = Date.now();
    const value = { epoch, holder: this.#name, renewMs: this.app.settings.heartbeat, since: now, renewedAt: now };
    const lease = await this.#write(earlier?.version, value);
    if (!lease) return;
    const term = new AbortController();
    this.#held = { lease, term };
    this.app.log.info({ epoch, lapsedLeader }, 'Leading');
    try {
      const isStoreSlow = (): boolean => performance.now() - this.#writtenAtMs > SLOW_AFTER_RENEWALS * value.renewMs;
      await this.lead(this.app, {
        epoch,
        lapsedLeader,
        signal: term.signal,
        stepDown: () => term.abort(),
        isStoreSlow,
      });
    } catch (error) {
      term.abort();
      throw error;
    }
  }

  async #write(expected: string | undefined, value: Lease): Promise<Stored<Lease> | undefined> {
    const version = await this.app.store.records.swap(leases, CLUSTER, expected, value);
    this.#writtenAtMs = performance.now();
    return version === undefined ? undefined : { id: CLUSTER, version, value };
  }
}
