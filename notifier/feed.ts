import { setTimeout as sleep } from 'node:timers/promises';

/** The pause after each read grows with the audience, so that a crowd costs little more than a few. */
const THROTTLE_MS = 100;
const THROTTLE_MS_PER_WATCHER = 2;
/** Rooms are read again this often even with no news, since news can be lost and heartbeats send none. */
export const RECONCILE_MS = 2000;

export interface FeedReader<State> {
  read(): Promise<State>;
  /** `newcomers` have yet to get any state; the others get it only if `changed`. */
  send(state: State, changed: boolean, newcomers: string[]): void;
  watchers(): number;
  onError(error: Error): void;
}

/** Keeps one room up to date. However many watch and however much happens, it has one read under way at most. */
export class Feed<State> {
  #newcomers: string[] = [];
  #sent?: string;
  #stale = false;
  #reading = false;

  constructor(private readonly source: FeedReader<State>) {}

  /** The socket gets a state that was read after this call. */
  welcome(socket: string): void {
    this.#newcomers.push(socket);
    this.refresh();
  }

  refresh(): void {
    this.#stale = true;
    if (!this.#reading) void this.#readWhileStale();
  }

  close(): void {
    this.#stale = false;
  }

  async #readWhileStale(): Promise<void> {
    this.#reading = true;
    while (this.#stale) {
      this.#stale = false;
      const newcomers = this.#newcomers.splice(0);
      try {
        const state = await this.source.read();
        const json = JSON.stringify(state ?? null);
        this.source.send(state, json !== this.#sent, newcomers);
        this.#sent = json;
      } catch (error) {
        this.#newcomers.push(...newcomers);
        this.source.onError(error as Error);
      }
      await sleep(Math.min(RECONCILE_MS, THROTTLE_MS + THROTTLE_MS_PER_WATCHER * this.source.watchers()));
    }
    this.#reading = false;
  }
}
