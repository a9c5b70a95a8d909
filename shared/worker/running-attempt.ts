import { EventEmitter, once } from 'node:events';
import { JobCredentials, readSecrets } from '../connectors/places/secrets.ts';
import { readBatch } from '../connectors/upload/input-log.ts';
import type { App } from '../model/app.ts';
import { storeFailure } from '../model/failure.ts';
import type { Job } from '../model/job.ts';
import { type Attempt, jobFolder, type Ledger, ledgers, type Report } from '../model/ledger.ts';
import { type LogLine, logs } from '../model/log.ts';
import { events, type SmallUpload } from '../model/messages.ts';
import type { SplitList } from '../model/planner-state.ts';
import { TASK_MS } from '../planner/task-ranges.ts';
import { blobName, readExtent } from '../store/extent.ts';
import { type Blobs, isRemote, type StoreError } from '../store/store.ts';
import type { ComputeThread } from './compute-thread.ts';
import { PlaceServer } from './place-server.ts';
import type { JobFolders } from './programs/job-folders.ts';
import { TaskPrograms } from './programs/task-programs.ts';

/** An attempt that has waited this long in all for its input commits what it has, so that progress shows. */
const INPUT_PATIENCE_MS = TASK_MS;
const LOG_EVERY_MS = 500;
/** A job's progress moves whenever any of its attempts tells of its own, so they take turns if there are more than this. */
const PROGRESS = { everyMs: 400, attempts: 16 };

/** Reading a small upload before its task starts spares the two threads an exchange, which takes longer than the read. */
async function withBlobs(store: Blobs, { batch }: SmallUpload): Promise<SmallUpload> {
  const blobs: SmallUpload['blobs'] = {};
  for (const extent of batch.extents)
    blobs[blobName(extent.name, 0)] = (await readExtent(store, extent)).toString('base64');
  return { batch, blobs };
}

/** One attempt on its thread, and the link between it and its job's ledger. */
export class RunningAttempt {
  private readonly news = new EventEmitter();
  private patienceMs = INPUT_PATIENCE_MS;
  private lines: LogLine[] = [];
  private logTimer: NodeJS.Timeout | undefined;
  private logged = 0;
  private logWrites: Promise<unknown> = Promise.resolve();
  private told = { covered: 0, atMs: 0 };
  private abortedWith: Report = {};

  constructor(
    private readonly app: App,
    private readonly job: Job,
    private readonly attempt: Attempt,
    private ledger: Ledger,
    private readonly thread: ComputeThread,
    private readonly folders: JobFolders,
  ) {}

  /** Never rejects. */
  async run(sent?: SmallUpload): Promise<Report> {
    const { job, app, thread } = this;
    let credentials: JobCredentials;
    let upload = sent;
    try {
      credentials = new JobCredentials(app, await readSecrets(app.store.blobs, job));
      if (sent && !isRemote(app.store)) upload = await withBlobs(app.store.blobs, sent);
    } catch (error) {
      return { failure: storeFailure(error as StoreError) };
    }
    if (!thread.alive) return this.abortedWith;
    const report = await this.runOnThread(credentials, upload);
    // An output holds a step's words only in its bad records, and only a secret parameter could be among them.
    return report.failure || Object.keys(credentials.secrets.params).length > 0 ? credentials.scrubbed(report) : report;
  }

  private async runOnThread(credentials: JobCredentials, upload?: SmallUpload): Promise<Report> {
    const { job, attempt, app } = this;
    const places = new PlaceServer({ job, state: this.ledger.flow, blobs: app.store.blobs, credentials });
    const isRange = attempt.task.spec.kind === 'range';
    const timer = isRange ? setInterval(() => this.tellProgress(), PROGRESS.everyMs) : undefined;
    const report = await this.thread.run(
      {
        job: credentials.unmasked(job),
        task: attempt.task,
        state: this.ledger.flow,
        folder: `${jobFolder(job.id)}/${attempt.id}`,
        upload,
      },
      {
        prefetches: isRemote(app.store) || job.places !== undefined,
        batch: (number) => readBatch(app.store, job.id, number),
        splitListsPast: (stage, position) => this.splitListsPast(stage, position),
        place: (call) => places.answer(call),
        programs: new TaskPrograms(this.folders, job),
        log: (line) => {
          this.lines.push(credentials.scrubbed(line));
          this.logTimer ??= setTimeout(() => this.saveLog(), LOG_EVERY_MS);
        },
      },
    );
    places.close();
    // The report does not wait for this, since the attempt's last call may take long.
    places
      .discardIfLate(attempt.task.spec, async () => (await app.store.records.get(ledgers, job.id))?.value)
      .catch((error: Error) => app.log.warn({ job: job.id }, `Could not remove a draft: ${error.message}`));
    clearInterval(timer);
    await this.saveLog();
    return report;
  }

  /** Applies a newer version of the job's ledger. */
  update(ledger: Ledger): void {
    this.ledger = ledger;
    if (ledger.attempts.some(({ id, yield: asked }) => id === this.attempt.id && asked)) this.askToYield();
    this.news.emit('news');
  }

  askToYield(): void {
    this.thread.askToYield();
    this.patienceMs = 0;
    this.news.emit('news');
  }

  /** Stops the code at once. */
  abort(report: Report = {}): void {
    this.abortedWith = report;
    this.thread.end(report);
  }

  private async tellProgress(): Promise<void> {
    const { covered } = this.thread;
    const turns = Math.floor(this.ledger.attempts.length / PROGRESS.attempts);
    if (covered <= this.told.covered || performance.now() < this.told.atMs + (turns - 1) * PROGRESS.everyMs) return;
    // Nothing more is sent until a slow store has taken this.
    this.told = { covered, atMs: Number.POSITIVE_INFINITY };
    const event = { type: 'progress', job: this.job.id, attempt: this.attempt.id, covered } as const;
    await this.app.store.queues.publish(events, event).catch(() => 'The next one makes up for it.');
    this.told.atMs = performance.now();
  }

  private async splitListsPast(stage: number, position: number): Promise<SplitList[]> {
    for (;;) {
      const { round, stages } = this.ledger.flow;
      const { spans, end, cursor } = stages[stage];
      if (end > position) return spans;
      if (this.patienceMs <= 0 || (cursor?.batch ?? 1) > (round?.through ?? 0)) return [];
      const waitedFrom = performance.now();
      await once(this.news, 'news', { signal: AbortSignal.timeout(Math.ceil(this.patienceMs)) }).catch(() => 'no news');
      this.patienceMs -= performance.now() - waitedFrom;
    }
  }

  /** Resolves once all the lines so far are stored, so that a job which has ended has its whole log. */
  private saveLog(): Promise<unknown> {
    const { lines, job, attempt, app } = this;
    clearTimeout(this.logTimer);
    this.logTimer = undefined;
    if (lines.length === 0) return this.logWrites;
    this.lines = [];
    const id = `${job.id}/${lines[0].at}-${attempt.id}-${String(this.logged++).padStart(6, '0')}`;
    const write = app.store.records
      .put(logs, id, { attempt: attempt.id, worker: attempt.worker, lines })
      .catch((error: Error) => app.log.warn({ job: job.id }, `Some of the job's log was lost: ${error.message}`));
    this.logWrites = Promise.all([this.logWrites, write]);
    return this.logWrites;
  }
}
