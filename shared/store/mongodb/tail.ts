import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Collection, ObjectId, ServerDescriptionChangedEvent } from 'mongodb';
import type { Listener } from '../store.ts';
import type { Connection } from './connection.ts';
import { CODES, hasCode } from './errors.ts';

export interface MessageDocument {
  _id: ObjectId;
  /** The message. It is missing from the placeholder document that a new queue starts with. */
  json?: string;
  /** The address of the listener that it is for. */
  to?: string;
}

/** How long the server holds an idle request. It must be less than the socket's time limit. */
const AWAIT_MS = 10_000;
const REOPEN_PAUSE_MS = 200;

/**
 * Follows one capped collection through any number of cursors.
 *
 * With several writers, neither ids nor timestamps rise in stored order, so no filter can say where to resume.
 * Each cursor reads from the start and discards up to the last document handled. If that is gone, there is a gap.
 */
export class Tail<Message> {
  constructor(
    private readonly connection: Connection,
    private readonly messages: Collection<MessageDocument>,
    private readonly listener: Listener<Message>,
    private lastHandled: ObjectId,
  ) {}

  /** Never rejects. `repair` must leave the collection capped and not empty. */
  async follow(repair: () => Promise<unknown>, signal: AbortSignal): Promise<void> {
    const { client } = this.connection.tailDb;
    const stops = [signal, this.connection.closed];
    const ended = (): boolean => stops.some(({ aborted }) => aborted);
    let reading = new AbortController();
    const interrupt = (): void => reading.abort();
    // A cursor on a dead primary is slow to fail, and one on a deposed primary may never. The monitor knows at once.
    const onServerChange = ({ previousDescription, newDescription }: ServerDescriptionChangedEvent): void => {
      if (previousDescription.isWritable && !newDescription.isWritable) interrupt();
    };
    client.on('serverDescriptionChanged', onServerChange);
    for (const stop of stops) stop.addEventListener('abort', interrupt);

    while (!ended()) {
      reading = new AbortController();
      const failure = await Promise.race([
        this.#read(reading.signal).catch((error: unknown) => error),
        once(reading.signal, 'abort'),
      ]);
      if (ended() || hasCode(failure, CODES.cappedPositionLost)) continue;
      await sleep(REOPEN_PAUSE_MS);
      // A cursor just ends on a collection that is empty or missing, and is refused by one that is not capped.
      if (failure === undefined || hasCode(failure, CODES.badValue)) await repair().catch(() => {});
    }

    client.off('serverDescriptionChanged', onServerChange);
    for (const stop of stops) stop.removeEventListener('abort', interrupt);
  }

  async #read(signal: AbortSignal): Promise<void> {
    const { usage } = this.connection;
    let discarding: boolean | undefined;
    usage.operations++;
    // The server leaves out what is for other listeners, so a message costs one request however many share its queue.
    const wanted = {
      $or: [{ to: { $exists: false } }, { to: this.listener.address ?? '' }, { _id: this.lastHandled }],
    };
    const cursor = this.messages.find(wanted, { tailable: true, awaitData: true, maxAwaitTimeMS: AWAIT_MS, signal });
    for await (const { _id, json } of cursor) {
      const opening = discarding === undefined;
      // This is checked after the cursor has opened. If the document is still there, the cursor will either reach it or
      // fail.
      discarding ??= await this.#stillKept(signal);
      if (signal.aborted) return;
      if (discarding) {
        discarding = !_id.equals(this.lastHandled);
        continue;
      }
      // The listener is called outside this stack, so that its own error is not taken for the cursor's.
      if (opening) queueMicrotask(() => this.listener.onGap());
      this.lastHandled = _id;
      if (json === undefined) continue;
      usage.bytesRead += json.length;
      queueMicrotask(() => this.listener.onMessage(JSON.parse(json)));
    }
  }

  /** Reads the primary's own copy: just after an election, its view of the majority lags behind what was delivered. */
  async #stillKept(signal: AbortSignal): Promise<boolean> {
    return (await this.messages.findOne({ _id: this.lastHandled }, { readConcern: 'local', signal })) !== null;
  }
}
