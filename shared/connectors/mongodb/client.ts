import { type Db, type MongoClient, MongoServerError } from 'mongodb';
import { InputError } from '../../model/failure.ts';
import type { CollectionPlace } from '../../model/place.ts';
import type { MongoBinding } from '../../platform/binding.ts';
import { scrub, uriSecrets } from '../../platform/secrets.ts';
import { clientFor, databaseName, durableOptions } from '../../store/mongodb/connection.ts';
import { CODES, explain, hasCode } from '../../store/mongodb/errors.ts';
import { StoreError } from '../../store/store.ts';
import type { Reached } from '../places/parse.ts';

/** A client outlasts its last use by this long, so that the tasks of one job share its connections. */
const IDLE_MS = 10_000;

/** The server's codes for trouble that passes: elections, shutdowns, lost cursors, and work that had to make way. */
const PASSING_CODES = [
  6, 7, 24, 43, 46, 50, 63, 64, 89, 91, 112, 117, 133, 134, 150, 175, 189, 237, 239, 246, 250, 262, 9001, 10_107,
  11_600, 11_601, 11_602, 13_388, 13_435, 13_436,
];

export interface Server {
  /** The place's database, with the read preference of its URI. */
  db: Db;
  /** The same on the primary, where a write is acknowledged only once it would outlast a crash. */
  primary: Db;
  replicated: boolean;
}

interface Shared {
  client: MongoClient;
  ready: Promise<Awaited<ReturnType<typeof durableOptions>>>;
  users: number;
  idle?: NodeJS.Timeout;
}

const clients = new Map<string, Shared>();

function connect(server: MongoBinding): Shared {
  // One command may rightly take hours, as a large merge does. The driver's monitor still notices a frozen server.
  const client = clientFor(server, { appName: 'smelt job', socketTimeoutMS: 0, retryReads: true });
  return { client, ready: client.connect().then(() => durableOptions(client.db('admin'))), users: 0 };
}

/** Runs `action` on a place's server. It rejects with `StoreError` if trying again may help, and else with `InputError`. */
export async function withServer<Result>(
  { place, server }: Reached<CollectionPlace>,
  action: (server: Server) => Promise<Result>,
): Promise<Result> {
  const key = JSON.stringify([server.uri, server.ca]);
  let shared: Shared | undefined;
  try {
    shared = clients.get(key) ?? connect(server);
    clients.set(key, shared);
    clearTimeout(shared.idle);
    shared.users++;
    const { options, replicated } = await shared.ready.catch((error) => {
      // A client that fails to connect on its first use never tries again.
      if (clients.get(key) === shared) clients.delete(key);
      throw error;
    });
    const name = place.database ?? databaseName(server);
    return await action({ db: shared.client.db(name), primary: shared.client.db(name, options), replicated });
  } catch (error) {
    throw explained(error, place, server);
  } finally {
    if (shared && --shared.users === 0) closeWhenIdle(key, shared);
  }
}

function closeWhenIdle(key: string, shared: Shared): void {
  shared.idle = setTimeout(() => {
    if (clients.get(key) === shared) clients.delete(key);
    shared.client.close().catch(() => 'Its sockets are closed all the same.');
  }, IDLE_MS).unref();
}

/** The driver's own error is not kept, since it may quote the URI. */
function explained(error: unknown, { name }: CollectionPlace, { uri }: MongoBinding): Error {
  if (error instanceof InputError) return error;
  const said = scrub((error as Error).message, uriSecrets(uri));
  const refusal = (cause: string): InputError => new InputError(`${name}: ${cause}`);
  if (hasCode(error, CODES.unauthorized) || /not allowed to do/i.test(said)) {
    // The server goes on to quote the whole command.
    const remedy = 'Use credentials with the role read for an input, and readWrite for an output';
    return refusal(`MongoDB gives no permission (${said.replace(/ \{.*/s, '')}). ${remedy}.`);
  }
  if (hasCode(error, CODES.authenticationFailed) || /bad auth/i.test(said)) {
    return refusal(`MongoDB refused the credentials (${said}). Check the user, the password and authSource.`);
  }
  if (error instanceof MongoServerError && error.code !== undefined && !hasCode(error, ...PASSING_CODES)) {
    return refusal(`MongoDB refused a request: ${said.slice(0, 1000)}`);
  }
  const { reason, message } = explain(error, uri);
  return reason === 'unsuitable' ? refusal(message) : new StoreError(reason, `${name}: ${message}`);
}
