import { EventEmitter } from 'node:events';
import type { Ledger } from '../../shared/model/ledger.ts';
import { progress } from '../../shared/model/messages.ts';
import type { Store } from '../../shared/store/store.ts';
import { HttpError } from './http-error.ts';

const RECONCILE_MS = 2000;
/** How many waiting requests check their job on each turn of the timer, in one request of the store. */
const CHECKS_PER_TURN = 16;
/** Node takes a longer delay for 1 ms. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const RECENT_JOBS = 1000;
const ANY_JOB = Symbol('any job');

export interface WaitOptions {
  /** Aborts when the client has gone. */
  signal: AbortSignal;
  timeoutMs?: number;
  /** The caller has only just made the job, so there is nothing to check unless news of it has come. */
  isNew?: boolean;
}

/** Lets requests wait on jobs, woken by the `progress` queue. In case a message is lost, they also check in turn. */
export class Watcher {
  readonly #news = new EventEmitter().setMaxListeners(0);
  /** The jobs of which news came last. */
  readonly #recent = new Set<string>();
  readonly #stopped = new AbortController();
  /** Wakes each waiting request, in the order in which they last checked. */
  readonly #waiting = new Set<() => void>();
  readonly #timer = setInterval(() => {
    for (const wake of [...this.#waiting].slice(0, CHECKS_PER_TURN)) wake();
  }, RECONCILE_MS).unref();

  static async start(store: Store): Promise<Watcher> {
    const watcher = new Watcher();
    const news = watcher.#news;
    await store.queues.tail(
      progress,
      {
        onMessage: (update) => update.type === 'job' && update.settled && watcher.#hear(update.job, update.copy),
        onGap: () => news.emit(ANY_JOB),
      },
      watcher.#stopped.signal,
    );
    return watcher;
  }

  /**
   * Calls `isOver` now, and whenever the job may have ended or published results. It gets the job's last ledger if the
   * news carried that. Resolves to false if the wait ended first.
   */
  async until(job: string, isOver: (ended?: Ledger) => Promise<boolean>, options: WaitOptions): Promise<boolean> {
    const { signal, timeoutMs = Number.POSITIVE_INFINITY } = options;
    const deadline = performance.now() + timeoutMs;
    let ended: Ledger | undefined;
    for (let skip = options.isNew && !this.#recent.has(job); ; skip = false) {
      // Listening starts before the check, so that no news falls between them.
      let wake = (): void => {};
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const timer = setTimeout(wake, Math.max(0, Math.min(deadline - performance.now(), LONGEST_TIMER_MS)));
      signal.addEventListener('abort', wake);
      const onNews = (copy?: Ledger): void => {
        ended ??= copy;
        wake();
      };
      this.#news.on(job, onNews).on(ANY_JOB, wake);
      try {
        if (!skip && (await isOver(ended))) return true;
        if (signal.aborted || performance.now() >= deadline) return false;
        if (this.#stopped.signal.aborted) {
          const message = `This web instance is stopping, and job ${job} goes on. Ask again: GET /api/jobs/${job}?wait=true`;
          throw new HttpError(503, 'stopping', message, { job });
        }
        this.#waiting.add(wake);
        await woken;
      } finally {
        clearTimeout(timer);
        this.#waiting.delete(wake);
        signal.removeEventListener('abort', wake);
        this.#news.off(job, onNews).off(ANY_JOB, wake);
      }
    }
  }

  #hear(job: string, copy: Ledger | undefined): void {
    const [oldest] = this.#recent.add(job);
    if (this.#recent.size > RECENT_JOBS) this.#recent.delete(oldest);
    this.#news.emit(job, copy);
  }

  /** Sends away everyone who waits. */
  stop(): void {
    clearInterval(this.#timer);
    this.#stopped.abort();
    this.#news.emit(ANY_JOB);
  }
}
