import { EventEmitter } from 'node:events';
import { progress } from '../../shared/model/messages.ts';
import type { Store } from '../../shared/store/store.ts';
import { HttpError } from './http-error.ts';

const RECONCILE_MS = 2000;
const ANY_JOB = Symbol('any job');

export interface WaitOptions {
  /** Aborts when the client has gone. */
  signal: AbortSignal;
  timeoutMs?: number;
}

/** Lets requests wait on jobs, woken by the `progress` queue. */
export class Watcher {
  readonly #news = new EventEmitter().setMaxListeners(0);
  readonly #stopped = new AbortController();

  static async start(store: Store): Promise<Watcher> {
    const watcher = new Watcher();
    const news = watcher.#news;
    await store.queues.tail(
      progress,
      {
        onMessage: (update) => update.type === 'job' && update.settled && news.emit(update.job),
        onGap: () => news.emit(ANY_JOB),
      },
      watcher.#stopped.signal,
    );
    return watcher;
  }

  /** Calls `isOver` now, and whenever the job may have ended or published results. False if the wait ended first. */
  async until(job: string, isOver: () => Promise<boolean>, options: WaitOptions): Promise<boolean> {
    const { signal, timeoutMs = Number.POSITIVE_INFINITY } = options;
    const deadline = performance.now() + timeoutMs;
    for (;;) {
      // Listening starts before the look, so that no news falls between them.
      let wake = (): void => {};
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const timer = setTimeout(wake, Math.max(0, Math.min(RECONCILE_MS, deadline - performance.now())));
      this.#news.on(job, wake).on(ANY_JOB, wake);
      try {
        if (await isOver()) return true;
        if (signal.aborted || performance.now() >= deadline) return false;
        if (this.#stopped.signal.aborted) {
          const message = `This web instance is stopping, and job ${job} goes on. Ask again: GET /api/jobs/${job}?wait=true`;
          throw new HttpError(503, 'stopping', message, { job });
        }
        await woken;
      } finally {
        clearTimeout(timer);
        this.#news.off(job, wake).off(ANY_JOB, wake);
      }
    }
  }

  /** Sends away everyone who waits. */
  stop(): void {
    this.#stopped.abort();
    this.#news.emit(ANY_JOB);
  }
}
