import type { Heartbeat } from '../model/heartbeat.ts';
import type { WorkerHistory, WorkerState } from '../model/leader.ts';
import type { Clock } from './clock.ts';
import { hasLeft } from './worker-state.ts';

/** What the scheduler reads of a heartbeat. */
export type HeartbeatEvent = Pick<
  Heartbeat,
  'role' | 'name' | 'beat' | 'intervalMs' | 'capacity' | 'blueprintCapacities' | 'phase'
>;

export interface Member extends WorkerHistory {
  /** Left out for a worker known only from an earlier leader's roster. */
  latest?: HeartbeatEvent;
  /** For how long the leader has been reading heartbeats without finding one newer than `latest`. */
  silentMs: number;
  /** Other evidence that the worker has died, if there is any. A short silence then confirms it. */
  suspicion?: string;
}

const DELAYED_AFTER_BEATS = 2.5;
const GONE_AFTER_BEATS = 4.5;
const SUSPECT_GONE_AFTER_BEATS = 1.5;
const KEPT_CHANGES = 12;

/** Judges workers by whether their heartbeats change, on the leader's own clock. */
export class Membership {
  readonly #members = new Map<string, Member>();
  readonly #changed = new Set<Member>();
  readonly #rollCallMs: number;
  #lastRollCallMs: number | undefined;

  /** `lapsedLeader` names the reducer whose lease ran out. */
  constructor(rollCallMs: number, inherited: readonly WorkerHistory[], clock: Clock, lapsedLeader?: string) {
    this.#rollCallMs = rollCallMs;
    for (const history of inherited) {
      const member: Member = { ...history, silentMs: 0 };
      this.#members.set(member.id, member);
      if (hasLeft(member.state)) continue;
      if (member.name === lapsedLeader) {
        member.suspicion = 'it stopped renewing the lease';
        // Its lease has been silent for longer than this, so one missed beat is enough.
        member.silentMs = rollCallMs;
      }
      this.#change(member, 'joining', 'a new leader waits for its next heartbeat', clock);
    }
  }

  get(id: string): Member | undefined {
    return this.#members.get(id);
  }

  histories(): WorkerHistory[] {
    return [...this.#members.values()].map(({ id, name, role, state, changes }) => ({
      id,
      name,
      role,
      state,
      changes,
    }));
  }

  /** The members that changed or were forgotten since the last call. */
  takeChanged(): Member[] {
    const changed = [...this.#changed];
    this.#changed.clear();
    return changed;
  }

  /** Takes in one heartbeat. Returns whether it showed the worker alive. */
  hear(id: string, beat: HeartbeatEvent, clock: Clock): boolean {
    const known = this.#members.get(id);
    const member = known ?? this.#admit(id, beat, clock);
    const earlier = member.latest;
    if (earlier && beat.beat <= earlier.beat) return false;
    member.latest = beat;
    if (beat.phase === 'quit') {
      this.#change(member, 'quit', 'it said farewell', clock);
      return false;
    }
    // The record of a worker from an earlier leader's roster may be its last before it died, so only a change in it counts.
    if (known && !earlier) return false;
    member.silentMs = 0;
    member.suspicion = undefined;
    if (beat.phase === 'leaving') this.#change(member, 'delayed', 'it was asked to stop, and is handing in', clock);
    else this.#change(member, 'online', known ? 'its heartbeat goes on' : 'it reported its capacity', clock);
    return true;
  }

  /** A roll call is one reading of all the heartbeat records. While the store is slow to take writes, silence does not count. */
  rollCall(beats: ReadonlyMap<string, HeartbeatEvent>, clock: Clock, isStoreSlow = false): void {
    // A longer gap is the leader's own pause or outage, and says nothing about the workers.
    const coveredMs = Math.min(clock.steadyMs - (this.#lastRollCallMs ?? clock.steadyMs), this.#rollCallMs);
    this.#lastRollCallMs = clock.steadyMs;
    for (const member of this.#members.values()) {
      const beat = beats.get(member.id);
      if (beat && this.hear(member.id, beat, clock)) continue;
      if (!hasLeft(member.state)) this.#judgeSilence(member, isStoreSlow ? 0 : coveredMs, clock);
      else if (!beat) this.#forget(member);
    }
    for (const [id, beat] of beats) if (!this.#members.has(id)) this.hear(id, beat, clock);
  }

  #admit(id: string, { name, role }: HeartbeatEvent, clock: Clock): Member {
    for (const other of this.#members.values()) {
      if (other.name === name) other.suspicion = 'another instance started in its place';
    }
    const changes = [{ state: 'joining' as const, at: clock.wallMs, cause: 'its first heartbeat came' }];
    const member: Member = { id, name, role, state: 'joining', changes, silentMs: 0 };
    this.#members.set(id, member);
    return member;
  }

  #judgeSilence(member: Member, coveredMs: number, clock: Clock): void {
    member.silentMs += coveredMs;
    const missed = member.silentMs / (member.latest?.intervalMs ?? this.#rollCallMs);
    const silence = `no heartbeat for ${(member.silentMs / 1000).toFixed(1)} s`;
    if (member.suspicion && missed >= SUSPECT_GONE_AFTER_BEATS) {
      this.#change(member, 'gone', `${silence}, and ${member.suspicion}`, clock);
    } else if (missed >= GONE_AFTER_BEATS) this.#change(member, 'gone', silence, clock);
    else if (missed >= DELAYED_AFTER_BEATS) this.#change(member, 'delayed', silence, clock);
  }

  #forget(member: Member): void {
    this.#members.delete(member.id);
    this.#changed.add(member);
  }

  #change(member: Member, state: WorkerState, cause: string, clock: Clock): void {
    if (member.state === state) return;
    member.state = state;
    member.changes = [...member.changes, { state, at: clock.wallMs, cause }].slice(-KEPT_CHANGES);
    this.#changed.add(member);
  }
}
