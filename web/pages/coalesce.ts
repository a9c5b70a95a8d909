import { setTimeout as sleep } from 'node:timers/promises';

const REST_MS = 100;
/** A crowd waits longer, so that its requests do not take the processor from the job that it watches. */
const REST_MS_PER_WATCHER = 50;
const LONGEST_REST_MS = 5000;

interface Round<Value> {
  watchers: number;
  value: Promise<Value>;
}

/**
 * Lets everyone who watches a page share one rendering of it. A caller joins only a rendering that has yet to start,
 * so nobody gets a state older than their request.
 */
export class Coalescer<Value> {
  readonly #waiting = new Map<string, Round<Value>>();
  /** Settles when the next rendering may start. */
  readonly #rests = new Map<string, Promise<unknown>>();

  share(key: string, render: () => Promise<Value>): Promise<Value> {
    const round = this.#waiting.get(key) ?? this.#plan(key, render);
    round.watchers++;
    return round.value;
  }

  #plan(key: string, render: () => Promise<Value>): Round<Value> {
    const value = Promise.resolve(this.#rests.get(key)).then(() => {
      this.#waiting.delete(key);
      return render();
    });
    const round = { watchers: 0, value };
    const rest = Promise.allSettled([value]).then(async () => {
      await sleep(Math.min(REST_MS + REST_MS_PER_WATCHER * round.watchers, LONGEST_REST_MS));
      if (this.#rests.get(key) === rest) this.#rests.delete(key);
    });
    this.#waiting.set(key, round);
    this.#rests.set(key, rest);
    return round;
  }
}
