/**
 * The store port: all that the apps share. Adapters hold no job or scheduling logic.
 *
 * A call that rejects with `StoreError` may or may not have taken effect. Every write is safe to repeat.
 */
export interface Store {
  readonly kind: 'embedded' | 'mongodb';
  readonly queues: Queues;
  readonly records: Records;
  readonly blobs: Blobs;
  /** What this process has asked of the store since it opened it. */
  readonly usage: Readonly<Usage>;
  /**
   * Resolves once every blob that this process has written would outlast a power cut. Writing a record waits for that by
   * itself. Call it before publishing a message from which another process may put a new blob's name in a record.
   */
  flush(): Promise<void>;
  close(): Promise<void>;
}

export interface StoreOptions {
  queueBytes: number;
  /** Who is asking, such as `mapper/2`. MongoDB shows it in its log and in its list of running operations. */
  instance?: string;
  /** Called whenever an outage is about to fail a call. If it returns `true`, the call is tried again. */
  keepTrying?(outage: StoreError): boolean;
}

export interface Usage {
  operations: number;
  bytesRead: number;
  bytesWritten: number;
}

/** A named queue of small JSON messages. `message` is never set: it carries the type. */
export interface Queue<Message> {
  readonly name: string;
  readonly message?: Message;
}

export interface Listener<Message> {
  /** A listener with an address may hear of a gap only when its next message comes. */
  address?: string;
  onMessage(message: Message): void;
  /** Messages may have been lost, so the listener must reconcile with the records. */
  onGap(): void;
}

/**
 * Capped queues. Every listener gets every message, in one order, unless it is told of a gap. A message that is
 * published `to` an address goes only to listeners with that address.
 */
export interface Queues {
  publish<Message>(queue: Queue<Message>, message: Message, to?: string): Promise<void>;
  /** Resolves once every later message will be delivered. Outlasts outages, and ends when `signal` aborts. */
  tail<Message>(queue: Queue<Message>, listener: Listener<Message>, signal: AbortSignal): Promise<void>;
  /** How many messages the queue now keeps. */
  depth(queue: Queue<unknown>): Promise<number>;
}

/** A named set of JSON records. `value` is never set: it carries the type. */
export interface Collection<Value> {
  readonly name: string;
  readonly value?: Value;
  /** Calls about these records never wait behind other calls or for blobs, so the records must name no new blob. */
  readonly urgent?: boolean;
}

/** Opaque, and different for each write. */
export type Version = string;

export interface Stored<Value> {
  id: string;
  version: Version;
  value: Value;
}

export interface IdRange {
  prefix?: string;
  /** Starts past this id, in the direction of the listing. */
  after?: string;
  reverse?: boolean;
  limit?: number;
}

/**
 * Linearizable records, with ids of at most 500 bytes and values of at most 8 MB of JSON. Calls of `get`, or of `put`,
 * that are made together on one collection share requests, so to read many records, ask for them all at once.
 */
export interface Records {
  get<Value>(collection: Collection<Value>, id: string): Promise<Stored<Value> | undefined>;
  /** In the byte order of the ids. */
  list<Value>(collection: Collection<Value>, range?: IdRange): Promise<Stored<Value>[]>;
  /**
   * Compare-and-swap: writes only if the record has the `expected` version (`undefined`: only if there is none).
   * Returns the new version, or `undefined` if the record was not as expected.
   */
  swap<Value>(
    collection: Collection<Value>,
    id: string,
    expected: Version | undefined,
    value: Value,
  ): Promise<Version | undefined>;
  /** Writes unconditionally. Use it only for a record that has a single writer. */
  put<Value>(collection: Collection<Value>, id: string, value: Value): Promise<void>;
  /** With `expected`, removes only that version. Returns whether this call removed the record. */
  remove(collection: Collection<unknown>, id: string, expected?: Version): Promise<boolean>;
}

export const MAX_BLOB_BYTES = 2 << 20;

/**
 * Immutable, checksummed bytes. A name is segments of `[\w-]+` joined by `/`, and is never reused.
 * A blob is sure to outlast a power cut once the process that wrote it has gone on to write a record that names it.
 */
export interface Blobs {
  /** `bytes` may be shared memory, and the caller may reuse it once the promise settles. */
  write(name: string, bytes: Uint8Array): Promise<void>;
  /** Fills the start of `into` and returns the length. A missing, short or damaged blob is a `StoreError`. */
  read(name: string, into: Uint8Array): Promise<number>;
  /** The distinct segments that come next after `folder/` in blob names, in any order. */
  list(folder: string): Promise<string[]>;
  /** Removes every blob whose name starts with `folder/`. */
  remove(folder: string): Promise<void>;
}

/** The value passes the limit on records. Nothing was written, and trying again cannot help. */
export class RecordTooLarge extends RangeError {}

/** The message says what is wrong and what to do, and never holds a password. */
export class StoreError extends Error {
  constructor(
    readonly reason: 'unavailable' | 'full' | 'missing' | 'damaged' | 'changed' | 'unsuitable',
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export const isStoreFull = (error: unknown): error is StoreError =>
  error instanceof StoreError && error.reason === 'full';

/** Whether each request is a round trip. If not, fetching ahead and sending copies cost more time than they save. */
export const isRemote = ({ kind }: Store): boolean => kind !== 'embedded';

/** Whether the writes of records that are asked for in one turn of the event loop take effect all together, or not at all. */
export const joinsWrites = ({ kind }: Store): boolean => kind === 'embedded';
