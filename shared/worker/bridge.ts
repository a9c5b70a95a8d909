import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { PlaceAccess } from '../connectors/places/access.ts';
import { JobFailed } from '../model/failure.ts';
import type { BlobIo, SizedBlob } from '../store/blob-io.ts';
import { StoreError } from '../store/store.ts';
import { type Calls, PLACE_METHODS, type PlaceCall, type Reply, type ThreadData } from './protocol.ts';

/** The compute thread's blocking calls to the main thread, through which it reaches the store. */
export class Bridge implements BlobIo {
  /** Blobs that need not be asked for, in base64, by name. */
  copies: Record<string, string> | undefined;
  private readonly slots: Buffer[];
  private readonly replied: Int32Array;
  private lastRead: { blob: string; bytes: Buffer } | undefined;
  /** The slot that takes the next write, and how much of it is in use. */
  private slot = 1;
  private filled = 0;

  constructor(
    private readonly main: MessagePort,
    private readonly data: ThreadData,
  ) {
    this.slots = data.slots.map((slot) => Buffer.from(slot));
    this.replied = new Int32Array(data.replied);
  }

  call<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>): ReturnType<Calls[Name]> {
    Atomics.store(this.replied, 0, 0);
    this.main.postMessage({ type: 'call', name, args });
    // This is a loop because a late notification for the previous call can end a wait early.
    while (Atomics.load(this.replied, 0) === 0) Atomics.wait(this.replied, 0, 0);
    const reply = receiveMessageOnPort(this.data.replies)?.message as Reply;
    if ('error' in reply) throw new StoreError(reply.error.reason, reply.error.message);
    return reply.value as ReturnType<Calls[Name]>;
  }

  read(blob: string): Uint8Array {
    if (this.lastRead?.blob !== blob) {
      this.lastRead = undefined;
      const copy = this.copies?.[blob];
      const length = copy ? this.slots[0].write(copy, 'base64') : this.call('read', blob);
      this.lastRead = { blob, bytes: this.slots[0].subarray(0, length) };
    }
    return this.lastRead.bytes;
  }

  prefetch(blobs: readonly SizedBlob[]): void {
    this.main.postMessage({ type: 'prefetch', blobs });
  }

  write(blob: string, bytes: Uint8Array): void {
    if (this.filled + bytes.length > this.slots[this.slot].length) {
      const next = 1 + (this.slot % (this.slots.length - 1));
      this.call('awaitSlot', next);
      [this.slot, this.filled] = [next, 0];
    }
    const { slot, filled: start } = this;
    this.filled += bytes.length;
    this.slots[slot].fill(bytes, start, this.filled);
    this.main.postMessage({ type: 'write', blob, slot, start, end: this.filled });
  }
}

/** The job's places, each of whose methods blocks until the main thread has carried it out. */
export function placesOver(bridge: Bridge): PlaceAccess {
  const call = async (placeCall: PlaceCall): Promise<unknown> => {
    const reply = bridge.call('place', placeCall);
    if ('failure' in reply) throw new JobFailed(reply.failure);
    return reply.value;
  };
  const stub = <Role extends keyof PlaceAccess>(role: Role, index: number): ReturnType<PlaceAccess[Role]> =>
    Object.fromEntries(
      PLACE_METHODS[role].map((method) => [method, (...args: unknown[]) => call({ role, index, method, args })]),
    ) as never;
  return { collection: (index) => stub('collection', index), writer: (index) => stub('writer', index) };
}
