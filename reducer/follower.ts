import { isDeepStrictEqual } from 'node:util';
import type { CollectionEvents } from '../shared/connectors/mongodb/watch.ts';
import { JobCredentials, readSecrets } from '../shared/connectors/places/secrets.ts';
import {
  appendEntry,
  type BatchContent,
  type Entry,
  entries,
  type Followed,
  inputStateAt,
  NO_FILES,
  readLastEntry,
} from '../shared/connectors/upload/input-log.ts';
import { removeJob } from '../shared/jobs/cleanup.ts';
import { freshInputName } from '../shared/jobs/id.ts';
import type { App } from '../shared/model/app.ts';
import { type Job, jobs } from '../shared/model/job.ts';
import type { CollectionPlace, FollowPosition } from '../shared/model/place.ts';
import { pause } from '../shared/platform/background.ts';
import { messageOf } from '../shared/platform/errors.ts';
import { writeExtent } from '../shared/store/extent.ts';

const RETRY_MS = 1000;
/** After a small batch the follower waits this long, so that a steady trickle does not make a batch of each document. */
const GATHER_MS = 100;
const SMALL_BATCH_BYTES = 64 << 10;
/** The position in a quiet collection is saved this often, so that it stays within the server's oplog. */
const IDLE_SAVE_MS = 60_000;

/** What a follower needs of the leader. */
export interface FollowerContext {
  /** Where the job's first round stopped reading the collection. */
  start: FollowPosition;
  /** How many bytes of its input the stream has folded in. */
  throughBytes(): number;
  onBatch(): void;
  signal: AbortSignal;
}

/**
 * Appends what happens to one collection to a stream's input log. Each entry has the position after its batch, and is
 * created only if the entry before has the position from which the batch was read. So each document is in one batch,
 * however many followers have run or still do.
 */
export class Follower {
  /** What the log's last entry says, as far as this follower knows. */
  #saved: Followed;
  #savedAtMs = performance.now();
  #isClosed = false;

  /** `place` is the collection's index among the job's inputs. */
  constructor(
    private readonly app: App,
    private readonly job: Job,
    private readonly place: number,
    private readonly context: FollowerContext,
  ) {
    this.#saved = { position: context.start };
  }

  /** Resolves once the stream's input is closed, or the signal has aborted. It never rejects. */
  async run(): Promise<void> {
    do await this.#follow().catch((error) => this.#report(error));
    while (!this.#isClosed && (await pause(RETRY_MS, this.context.signal)));
  }

  async #follow(): Promise<void> {
    const { app, job, context } = this;
    const last = (await readLastEntry(app.store, job.id))?.value;
    this.#isClosed = !last || last.last;
    if (!last || this.#isClosed) return;
    this.#saved = this.#followedIn(last);
    const place = job.places?.inputs[this.place] as CollectionPlace;
    const server = new JobCredentials(app, await readSecrets(app.store.blobs, job)).serverOf(place);
    const { watchCollection } = await import('../shared/connectors/mongodb/watch.ts');
    await watchCollection({ place, server }, this.#saved.position, (events) => this.#take(events), context.signal);
  }

  #followedIn(entry: Entry): Followed {
    return entry.followed?.[this.place] ?? { position: this.context.start };
  }

  /** Whether the log ends with this entry at the position that this follower saved, and is still open. */
  #isInStep(entry: Entry | undefined): entry is Entry {
    return !!entry && !entry.last && isDeepStrictEqual(this.#followedIn(entry).position, this.#saved.position);
  }

  async #take({ position, inserted, changed, gap }: CollectionEvents): Promise<boolean> {
    const { app, job, place, context } = this;
    if (context.signal.aborted) return false;
    if (inserted.length + changed.length === 0 && !gap) {
      const isDue = this.#saved.trouble !== undefined || performance.now() > this.#savedAtMs + IDLE_SAVE_MS;
      return isDue ? this.#amend({ position }) : true;
    }
    const bytes = Buffer.concat([...inserted, ...changed]);
    const extent = await writeExtent(app.store.blobs, freshInputName(job.id), bytes);
    const changedBytes = changed.reduce((sum, { length }) => sum + length, 0);
    const content = { extents: [extent], size: extent.size, files: NO_FILES, documents: { place, changedBytes, gap } };
    if (!(await this.#append(content, { position }))) {
      await app.store.blobs.remove(extent.name);
      return false;
    }
    context.onBatch();
    // A deletion removes the job before its log, so it either sees the new entry or is seen here.
    if (!(await app.store.records.get(jobs, job.id))) await removeJob(app.store, job.id);
    return bytes.length >= SMALL_BATCH_BYTES || pause(GATHER_MS, context.signal);
  }

  async #append(content: BatchContent, followed: Followed): Promise<boolean> {
    const { app, job, place, context } = this;
    for (;;) {
      const last = (await readLastEntry(app.store, job.id))?.value;
      if (!this.#isInStep(last)) return false;
      if (inputStateAt(last).bytes - context.throughBytes() > app.settings.maxBacklog) {
        if (!(await pause(RETRY_MS, context.signal))) return false;
      } else if (await appendEntry(app.store, job.id, last, { content, followed: { [place]: followed } })) {
        this.#remember(followed);
        return true;
      }
    }
  }

  /** Changes what the last entry says of the collection. No document may lie between the old position and the new. */
  async #amend(followed: Followed): Promise<boolean> {
    const { store } = this.app;
    const last = await readLastEntry(store, this.job.id);
    if (!last || !this.#isInStep(last.value)) return false;
    const entry = { ...last.value, followed: { ...last.value.followed, [this.place]: followed } };
    if (await store.records.swap(entries, last.id, last.version, entry)) this.#remember(followed);
    return true;
  }

  #remember(followed: Followed): void {
    this.#saved = followed;
    this.#savedAtMs = performance.now();
  }

  /** Nothing is lost while the position is kept, so the follower goes on trying, and the job shows why it waits. */
  async #report(error: unknown): Promise<void> {
    const trouble = messageOf(error);
    if (this.context.signal.aborted || trouble === this.#saved.trouble) return;
    this.app.log.warn({ job: this.job.id }, `The leader will try again to follow a collection. ${trouble}`);
    await this.#amend({ ...this.#saved, trouble }).catch(() => 'The store is down, and says so itself.');
  }
}
