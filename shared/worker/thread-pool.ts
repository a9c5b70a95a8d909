import { blobsWithObjects } from '../connectors/s3/input-blobs.ts';
import type { App } from '../model/app.ts';
import type { Job } from '../model/job.ts';
import { formatSize } from '../platform/units.ts';
import type { Blobs } from '../store/store.ts';
import { ComputeThread, MEMORY_REMEDY, ownerOf } from './compute-thread.ts';

/** A step can fill tens of megabytes between two checks, so the watchdog acts this far short of the limit. */
const MEMORY_MARGIN_BYTES = 20 << 20;
const MOST_IDLE_SHARE = 0.6;
const WATCH_MS = 50;
/** How fast a user's step is assumed to fill memory. Checks cost CPU, so they are only as frequent as this requires. */
const FILL_BYTES_PER_MS = 5 << 20;
/** A second idle thread is kept for this long, so that someone who runs two blueprints in turn finds both warm. */
const SPARE_THREAD_MS = 120_000;

/** A worker's compute threads: one is kept warm, and those at work are held to their time and memory limits. */
export class ThreadPool {
  private readonly blobs: Blobs;
  private idle: ComputeThread[];
  private readonly busy = new Set<ComputeThread>();
  private watching: NodeJS.Timeout | undefined;
  /** Threads that were ended for their memory, and may still hold it. */
  private freeing: Promise<unknown> | undefined;
  private readonly trimming: NodeJS.Timeout;

  constructor(private readonly app: App) {
    this.blobs = blobsWithObjects(app);
    this.idle = [this.newThread()];
    this.trimming = setTimeout(() => this.keepIdle(1), SPARE_THREAD_MS).unref();
  }

  /** Returns a thread in which no other blueprint has run, and in which no other job has left state. */
  take(job: Job): ComputeThread {
    const owner = ownerOf(job);
    this.idle = this.idle.filter((thread) => thread.alive);
    const thread =
      this.idle.find((other) => other.owner === owner) ??
      this.idle.find((other) => other.owner === job.bundle?.name) ??
      this.idle.find((other) => other.owner === undefined) ??
      this.newThread();
    this.idle = this.idle.filter((other) => other !== thread);
    this.keepIdle(1);
    this.busy.add(thread);
    clearTimeout(this.watching);
    this.watch(owner !== undefined);
    return thread;
  }

  release(thread: ComputeThread): void {
    this.busy.delete(thread);
    const idle = [thread, ...this.idle].filter((other) => other.alive);
    // Threads at the front are kept longest. Shared threads come first, starting with the oldest, whose code is the best
    // compiled. The one used last leads the others, since its job is the likeliest to be still running.
    const shared = idle.filter((other) => !other.owner).sort((a, b) => a.number - b.number);
    this.idle = [...shared, ...idle.filter((other) => other.owner)];
    if (this.busy.size > 0) thread.collectGarbage();
    this.trimming.refresh();
  }

  private newThread(): ComputeThread {
    const { instance, settings } = this.app;
    return new ComputeThread(this.blobs, instance.memoryLimitBytes, settings.taskTimeout);
  }

  /** Ends the other idle threads. Those that are kept give up their garbage. */
  private keepIdle(count: number): void {
    for (const thread of this.idle.splice(count)) thread.end();
    for (const thread of this.idle) thread.collectGarbage();
  }

  private watch(userCode: boolean, residentBytes?: number): void {
    const mayFill = userCode || [...this.busy].some((thread) => thread.owner);
    const afterMs = mayFill ? Math.min(this.msToFill(residentBytes), WATCH_MS) : WATCH_MS;
    this.watching = setTimeout(() => {
      for (const thread of this.busy) thread.checkLiveness(afterMs, this.app.settings.taskTimeout);
      // The platform holds the worker and its programs to one limit.
      const programs = [...this.busy].flatMap((thread) => thread.programBytes ?? []);
      const resident = programs.reduce((sum, bytes) => sum + bytes, process.memoryUsage.rss());
      this.checkMemory(resident);
      if (this.busy.size > 0) this.watch(programs.length > 0, resident);
    }, afterMs);
  }

  /** Only half the free memory is counted, so that a check happens before a step can fill all of it. */
  private msToFill(residentBytes = process.memoryUsage.rss()): number {
    const roomBytes = Math.max((this.app.instance.memoryLimitBytes - residentBytes) / 2, MEMORY_MARGIN_BYTES);
    return Math.floor(roomBytes / FILL_BYTES_PER_MS);
  }

  /** A thread's heap limit does not cover its buffers, and the platform kills the whole instance at its limit. */
  private checkMemory(residentBytes: number): void {
    const { memoryLimitBytes } = this.app.instance;
    // Idle threads hold tens of megabytes, so they are ended a margin before a task would be.
    if (residentBytes > memoryLimitBytes - 2 * MEMORY_MARGIN_BYTES) this.keepIdle(0);
    if (this.freeing || residentBytes < memoryLimitBytes - MEMORY_MARGIN_BYTES) return;
    const ended = [...this.idle, ...this.busy];
    // With several threads, it is not known which one used the memory. Their tasks are then retried, each alone on a
    // worker.
    const kind = ended.length > 1 ? 'crowded' : 'memory';
    this.keepIdle(0);
    for (const thread of this.busy)
      thread.stop(kind, `ran out of the worker's ${formatSize(memoryLimitBytes)} of memory. ${MEMORY_REMEDY}`);
    this.freeing = Promise.all(ended.map((thread) => thread.exited)).then(() => {
      this.freeing = undefined;
      if (this.busy.size > 0 || process.memoryUsage.rss() < memoryLimitBytes * MOST_IDLE_SHARE) return;
      // The allocator has kept the memory, and every later task would fail for it.
      this.app.log.warn('Memory stayed high after a task was ended. Stopping, to be started afresh.');
      process.kill(process.pid, 'SIGTERM');
    });
  }
}
