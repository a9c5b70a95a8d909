import { MessageChannel, Worker } from 'node:worker_threads';
import { atPlace, type Failure, storeFailure } from '../model/failure.ts';
import type { Job } from '../model/job.ts';
import type { Report } from '../model/ledger.ts';
import { Liveness } from '../model/liveness.ts';
import type { LogLine } from '../model/log.ts';
import { messageOf } from '../platform/errors.ts';
import { freeSpentBuffers } from '../platform/gc.ts';
import { formatDuration } from '../platform/units.ts';
import { type Blobs, MAX_BLOB_BYTES, StoreError } from '../store/store.ts';
import { PendingWrites } from './pending-writes.ts';
import { Prefetcher } from './prefetcher.ts';
import type { TaskPrograms } from './programs/task-programs.ts';
import {
  type Call,
  type Calls,
  type FromThread,
  type PlaceCall,
  type PlaceReply,
  type Reply,
  SLOTS,
  type TaskRequest,
  type ThreadData,
  type ToThread,
} from './protocol.ts';

/** The services that the main thread gives to a running attempt, besides the store's blobs. */
export interface InputProvider {
  /** False for a store on this machine, which has no round trips to overlap. */
  prefetches: boolean;
  batch(number: number): Promise<ReturnType<Calls['batch']>>;
  splitListsPast(stage: number, position: number): Promise<ReturnType<Calls['splitListsPast']>>;
  place(call: PlaceCall): Promise<PlaceReply>;
  programs: TaskPrograms;
  log(line: LogLine): void;
}

export const MEMORY_REMEDY =
  "Keep less in memory at once: emit as you go, and go through reduce's values without collecting them. " +
  'Or give the mapper and reducer apps more memory.';

/** A task that has spent this long in one chunk is interrupted. */
const LONGEST_CHUNK_MS = 100;

/** A job with its own code owns a thread while it runs there. Jobs of built-ins share the threads that have no owner. */
export const ownerOf = (job: Job): string | undefined => (job.bundle ? job.id : undefined);

interface Running {
  request: TaskRequest;
  input: InputProvider;
  prefetcher?: Prefetcher;
  writes: PendingWrites;
  timeoutsMs: (number | undefined)[];
  finish(report: Report): void;
}

/**
 * The main thread's handle on one compute thread. It serves the thread's calls, watches its progress, and can end it.
 */
export class ComputeThread {
  private static started = 0;
  readonly number = ComputeThread.started++;
  /**
   * Set once it has run a user's code, which limits what it may run next. It is the name of that code's bundle, or the
   * job's id if the job may have left state behind.
   */
  owner: string | undefined;
  alive = true;
  /** Resolves once the thread's memory is free. */
  readonly exited: Promise<unknown>;
  private readonly liveness = new Liveness();
  private readonly slots = Array.from({ length: SLOTS }, () => Buffer.from(new SharedArrayBuffer(MAX_BLOB_BYTES)));
  private readonly replied = new Int32Array(new SharedArrayBuffer(4));
  private readonly replies = new MessageChannel();
  private readonly worker: Worker;
  private running: Running | undefined;
  private answering = false;
  private mayHoldGarbage = false;
  private seen = { pulse: 0, quietMs: 0 };
  private progress = { covered: 0, stalledMs: 0 };

  constructor(
    private readonly blobs: Blobs,
    memoryLimitBytes: number,
    taskTimeoutMs: number,
  ) {
    const workerData: ThreadData = {
      memoryLimitBytes,
      taskTimeoutMs,
      liveness: this.liveness.memory,
      slots: this.slots.map((slot) => slot.buffer),
      replied: this.replied.buffer,
      replies: this.replies.port2,
    };
    this.worker = new Worker(new URL('./thread.js', import.meta.url), {
      workerData,
      transferList: [workerData.replies],
      env: {},
    });
    this.exited = new Promise((resolve) => this.worker.once('exit', resolve));
    this.worker
      .on('message', (message: FromThread) => this.receive(message))
      .on('error', (error: NodeJS.ErrnoException) => {
        if (error.code === 'ERR_WORKER_OUT_OF_MEMORY') this.stop('memory', `ran out of memory. ${MEMORY_REMEDY}`);
        else this.stop('code', `broke its thread: ${messageOf(error)}`);
      })
      .on('exit', (code) => this.stop('code', `called process.exit(${code}). Return, or throw an error, instead.`));
  }

  /** Never rejects. A report with an output comes only once all that the task wrote is stored. */
  run(request: TaskRequest, input: InputProvider): Promise<Report> {
    this.owner = ownerOf(request.job);
    this.liveness.reset();
    this.seen = { pulse: 0, quietMs: 0 };
    this.progress = { covered: 0, stalledMs: 0 };
    this.mayHoldGarbage = true;
    this.worker.postMessage(request satisfies ToThread);
    return new Promise((finish) => {
      this.running = {
        request,
        input,
        prefetcher: input.prefetches ? new Prefetcher(this.blobs) : undefined,
        writes: new PendingWrites(this.blobs),
        timeoutsMs: [],
        finish,
      };
    });
  }

  /** The share of its range that the task has done. */
  get covered(): number {
    return this.liveness.covered;
  }

  /** The memory of the programs that its task has started, or nothing if it has started none. */
  get programBytes(): number | undefined {
    return this.running?.input.programs.heldBytes;
  }

  /** Call it only while the thread is idle. */
  collectGarbage(): void {
    if (this.mayHoldGarbage) this.worker.postMessage('collect' satisfies ToThread);
    this.mayHoldGarbage = false;
  }

  askToYield(): void {
    this.liveness.askToStop();
  }

  /** Ends a task that has shown no life for too long. Time is counted in calls, so a paused process blames no task. */
  checkLiveness(elapsedMs: number, defaultTimeoutMs: number): void {
    this.interruptIfStalled(elapsedMs);
    const { pulse, step } = this.liveness;
    const quietMs = pulse === this.seen.pulse && !this.answering ? this.seen.quietMs + elapsedMs : 0;
    this.seen = { pulse, quietMs };
    const timeoutMs = this.running?.timeoutsMs[step] ?? defaultTimeoutMs;
    if (quietMs < timeoutMs) return;
    const remedy =
      'Look for an endless loop, a runaway pattern or a promise that never settles, or give the step a longer timeout.';
    this.stop('hang', `made no progress for ${formatDuration(timeoutMs)} and was stopped. ${remedy}`);
  }

  /** Ends the thread, and fails its task in the name of the step and the record that it had reached. */
  stop(kind: Failure['kind'], whatTheStepDid: string): void {
    const { job, task } = this.running?.request ?? {};
    const step = Object.keys(job?.descriptor.steps ?? {})[this.liveness.step] ?? task?.step;
    const { place } = this.liveness;
    this.end({ failure: { kind, step, place, message: atPlace(place, `step ${step} ${whatTheStepDid}`) } });
  }

  /** Ends the thread. Its task, if it has one, gets this report. */
  end(report: Report = {}): void {
    this.alive = false;
    void this.worker.terminate();
    this.replies.port1.close();
    this.finish(report);
  }

  /** Makes a task look up from slow records, to show its progress or to stop. It then parses part of its chunk again. */
  private interruptIfStalled(elapsedMs: number): void {
    const { covered } = this.liveness;
    const stalledMs = covered === this.progress.covered ? this.progress.stalledMs + elapsedMs : 0;
    if (stalledMs >= LONGEST_CHUNK_MS) this.liveness.interrupt();
    this.progress = { covered, stalledMs: stalledMs % LONGEST_CHUNK_MS };
  }

  private finish(report: Report): void {
    this.running?.input.programs.close();
    this.running?.finish(report.failure ? { failure: this.liveness.qualify(report.failure) } : report);
    this.running = undefined;
  }

  private receive(message: FromThread): void {
    const { running } = this;
    if (message.type === 'stray') this.end({ failure: message.failure });
    else if (!running) {
      // A step that outlived its task is asking for something.
      if (message.type === 'call' || message.type === 'write') this.end();
    } else if (message.type === 'call') void this.answer(message, running);
    else if (message.type === 'write') {
      const { blob, slot, start, end } = message;
      running.writes.add(blob, slot, this.slots[slot].subarray(start, end));
      this.liveness.beat();
    } else if (message.type === 'prefetch') running.prefetcher?.expect(message.blobs);
    else if (message.type === 'log') running.input.log(message.line);
    else if (message.type === 'loaded') running.timeoutsMs = message.timeoutsMs;
    else {
      if (!message.leftState) this.owner = running.request.job.bundle?.name;
      void this.report(message.report, running);
    }
  }

  private async report(report: Report, { writes }: Running): Promise<void> {
    const reply = await this.attempt(() => writes.settle());
    if ('error' in reply) this.finish({ failure: storeFailure(reply.error) });
    // A step that failed may have left calls running.
    else if (report.failure && this.owner) this.end(report);
    else this.finish(report);
  }

  private async answer(call: Call, { input, writes, prefetcher }: Running): Promise<void> {
    // Time spent waiting for a program is the task's own, so it is no sign of life.
    if (call.name === 'exchange') return this.reply({ value: await input.programs.exchange(...call.args) });
    const reply = await this.attempt(async () => {
      if (call.name === 'startProgram') return input.programs.start(...call.args);
      if (call.name === 'batch') return input.batch(...call.args);
      if (call.name === 'splitListsPast') return input.splitListsPast(...call.args);
      if (call.name === 'place') return input.place(...call.args);
      if (call.name === 'awaitSlot') return writes.settle((_, slot) => slot === call.args[0]);
      const [name] = call.args;
      await writes.settle((blob) => blob === name);
      return (prefetcher ?? this.blobs).read(name, this.slots[0]);
    });
    this.liveness.beat();
    this.reply(reply);
    freeSpentBuffers();
  }

  private reply(reply: Reply): void {
    this.replies.port1.postMessage(reply);
    Atomics.store(this.replied, 0, 1);
    Atomics.notify(this.replied, 0);
  }

  private async attempt(action: () => Promise<unknown>): Promise<Reply> {
    this.answering = true;
    try {
      return { value: await action() };
    } catch (error) {
      return {
        error: { reason: error instanceof StoreError ? error.reason : 'unavailable', message: messageOf(error) },
      };
    } finally {
      this.answering = false;
    }
  }
}
