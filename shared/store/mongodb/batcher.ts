import type { Connection } from './connection.ts';

const MOST_CALLS = 100;

interface Batch<Call, Reply> {
  calls: Call[];
  bytes: number;
  reply: Promise<Reply>;
}

/**
 * Joins calls of one kind into one request. A batch takes calls until it is sent, which is as soon as a connection is
 * free. So no call waits for company, and the slower the server is, the fewer requests it gets.
 */
export class Batcher<Call, Reply> {
  #open: Batch<Call, Reply> | undefined;

  /** `send` must be safe to repeat. A batch of several calls holds at most `mostBytes`. */
  constructor(
    private readonly run: Connection['run'],
    private readonly send: (calls: Call[], maybeApplied: boolean) => Promise<Reply>,
    private readonly mostBytes = Number.POSITIVE_INFINITY,
  ) {}

  /** Resolves to the reply to the whole batch. The request is sent after this call, so it sees every earlier write. */
  add(call: Call, bytes = 0): Promise<Reply> {
    const open = this.#open;
    const fits = open && open.calls.length < MOST_CALLS && open.bytes + bytes <= this.mostBytes;
    const batch = fits ? open : this.#begin();
    batch.calls.push(call);
    batch.bytes += bytes;
    return batch.reply;
  }

  #begin(): Batch<Call, Reply> {
    const calls: Call[] = [];
    const close = (): void => {
      if (this.#open?.calls === calls) this.#open = undefined;
    };
    const sendOnce = (maybeApplied: boolean): Promise<Reply> => {
      close();
      return this.send(calls, maybeApplied);
    };
    // The wait lets the calls of one turn of the event loop gather.
    const reply = new Promise(setImmediate).then(() => this.run(sendOnce)).finally(close);
    this.#open = { calls, bytes: 0, reply };
    return this.#open;
  }
}
