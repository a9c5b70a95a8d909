import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Db,
  type DbOptions,
  MongoClient,
  type MongoClientOptions,
  MongoServerSelectionError,
  ReadConcern,
} from 'mongodb';
import pLimit from 'p-limit';
import type { MongoBinding } from '../../platform/binding.ts';
import { StoreError, type StoreOptions, type Usage } from '../store.ts';
import { explain } from './errors.ts';

/** Long enough for an election with MongoDB's default timeouts. */
const OUTAGE_LIMIT_MS = 15_000;
const RETRY_PAUSE_MS = 200;
const OVERDUE_PAUSE_MS = 1000;

const CLIENT_OPTIONS: MongoClientOptions = {
  serverSelectionTimeoutMS: 3000,
  // A frozen server gives no error. The monitor gives up on it after these two, and breaks off what waits on it.
  heartbeatFrequencyMS: 2000,
  connectTimeoutMS: 5000,
  socketTimeoutMS: 20_000,
  // The driver retries once, and not on a lone server. `run` does it for all.
  retryReads: false,
  retryWrites: false,
};

/**
 * The driver's server monitoring makes most of an idle cluster's requests. The client for tails can monitor less often:
 * a new primary still notifies it at once, and while a tail waits on a frozen server, its reader polls the records.
 */
const TAIL_OPTIONS: MongoClientOptions = { heartbeatFrequencyMS: 10_000 };

/** Set on the database, these override the URI. With less than a majority, a crash can lose an acknowledged write. */
const REPLICATED = { readPreference: 'primary', writeConcern: { w: 'majority' } } as const;
/**
 * A lone server acknowledges a majority write before its journal has it, even with `journal`. Only with `w: 1` does it
 * wait for the journal.
 */
const LONE = { ...REPLICATED, writeConcern: { w: 1, journal: true } } as const;

/** The most connections that blobs may use. It also bounds memory, since each holds one blob in transit. */
export const BLOB_CONNECTIONS = 8;
const RECORD_CONNECTIONS = 4;
/** For a heartbeat, the lease and the leader's reading of the heartbeats, which so never wait for a connection. */
const URGENT_CONNECTIONS = 3;
const POOL_SIZE = BLOB_CONNECTIONS + RECORD_CONNECTIONS + URGENT_CONNECTIONS;

/**
 * Options of a URI that are ignored, because Smelt sizes its own pools, sets its own time limits and compresses its own
 * blobs. The driver would fail every call over some of their values, such as a compressor that needs a native package.
 */
const IGNORED_OPTION = /^(minPoolSize|maxPoolSize|timeoutMS|compressors)=/i;

function withoutIgnoredOptions(uri: string): string {
  return uri.replace(/\?(.*)$/, (_query, options: string) => {
    const kept = options.split('&').filter((option) => !IGNORED_OPTION.test(option));
    return kept.length > 0 ? `?${kept.join('&')}` : '';
  });
}

export function clientFor({ uri, ca }: MongoBinding, options: MongoClientOptions = {}): MongoClient {
  const tls = ca ? { ca, ...(!/[?&](tls|ssl)=/i.test(uri) && { tls: true }) } : {};
  try {
    return new MongoClient(withoutIgnoredOptions(uri), { ...CLIENT_OPTIONS, ...tls, ...options });
  } catch {
    // The parser's message is left out, because it may quote a piece of a password that it failed to recognise.
    throw new StoreError(
      'unsuitable',
      'The MongoDB URI is not valid. Write it as mongodb://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, check the ' +
        'options, and percent-encode any of : / ? # [ ] @ % in the password.',
    );
  }
}

/** Asks what kind of server it is, and gives the options of a database under which a write outlasts a crash there. */
export async function durableOptions(db: Db): Promise<{ replicated: boolean; options: DbOptions }> {
  // The command's newer name, `hello`, is unknown to the first releases of MongoDB 4.4.
  const hello = await db.command({ isMaster: 1 });
  const replicated = hello.setName !== undefined || hello.msg === 'isdbgrid';
  return { replicated, options: replicated ? REPLICATED : LONE };
}

export function databaseName({ uri, database }: MongoBinding): string {
  const path = /^[^/]*\/\/[^/]*\/([^?]+)/.exec(uri)?.[1];
  // A URI that ends in /admin names where its user is kept, not where data belongs.
  return path && path !== 'admin' ? decodeURIComponent(path) : (database ?? 'smelt');
}

/** The clients, and the one place where failures are retried and explained. */
export class Connection {
  readonly usage: Usage = { operations: 0, bytesRead: 0, bytesWritten: 0 };
  /** Not to be used before `connect` has resolved. */
  db: Db;
  /** On a client of its own, because each waiting tail holds a connection. */
  readonly tailDb: Db;
  readonly #turns = pLimit(RECORD_CONNECTIONS);
  readonly #closing = new AbortController();
  readonly closed = this.#closing.signal;
  /**
   * When the current outage began. It starts in the distant past, so failures before the first success are not retried.
   */
  #failingSince: number | undefined = -Infinity;

  constructor(
    private readonly binding: MongoBinding,
    private readonly options: StoreOptions,
  ) {
    const name = databaseName(binding);
    const appName = options.instance ? `smelt ${options.instance}` : 'smelt';
    this.db = clientFor(binding, { appName, maxPoolSize: POOL_SIZE }).db(name, REPLICATED);
    this.tailDb = clientFor(binding, { appName, ...TAIL_OPTIONS }).db(name, {
      ...REPLICATED,
      readConcern: new ReadConcern('majority'),
    });
    setMaxListeners(0, this.closed, this.tailDb.client);
  }

  /** Connects the clients explicitly, because one that fails to connect on its first use never tries again. */
  async connect(): Promise<{ replicated: boolean }> {
    const { client, databaseName } = this.db;
    await this.run(() => Promise.all([client.connect(), this.tailDb.client.connect()]));
    const { replicated, options } = await this.run(() => durableOptions(this.db));
    this.db = client.db(databaseName, options);
    return { replicated };
  }

  /**
   * Repeats `operation` through an outage, so it must be safe to repeat. It is told whether an earlier try may have
   * reached the server. Once an outage has outlasted the limit, calls get one try each until one succeeds.
   */
  async run<Result>(operation: (maybeApplied: boolean) => Promise<Result>): Promise<Result> {
    let maybeApplied = false;
    let deadline = Infinity;
    for (;;) {
      // The driver would quietly connect again.
      if (this.closed.aborted) throw new StoreError('unavailable', 'The store has been closed.');
      try {
        this.usage.operations++;
        const result = await operation(maybeApplied);
        this.#failingSince = undefined;
        return result;
      } catch (error) {
        const failure = explain(error, this.binding.uri);
        if (failure === error || failure.reason !== 'unavailable') throw failure;
        this.#failingSince ??= performance.now();
        deadline = Math.min(deadline, this.#failingSince + OUTAGE_LIMIT_MS);
        const overdue = performance.now() >= deadline;
        if (overdue && !this.options.keepTrying?.(failure)) throw failure;
        maybeApplied ||= !(error instanceof MongoServerSelectionError);
        await sleep(overdue ? OVERDUE_PAUSE_MS : RETRY_PAUSE_MS);
      }
    }
  }

  /**
   * The same as `run`, once one of the connections for records and messages is free. During an outage nobody waits for
   * a turn, or each caller would learn of it only after all those ahead had timed out.
   */
  runInTurn<Result>(operation: (maybeApplied: boolean) => Promise<Result>): Promise<Result> {
    return new Promise((resolve) =>
      this.#turns(async () => {
        const result = this.run(operation);
        resolve(result);
        if (this.#failingSince === undefined) await Promise.allSettled([result]);
      }),
    );
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([this.db.client.close(), this.tailDb.client.close()]);
  }
}
