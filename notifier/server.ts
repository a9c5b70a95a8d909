import type { Server as HttpServer, IncomingMessage, ServerResponse } from 'node:http';
import { type BroadcastOperator, Server, type Socket } from 'socket.io';
import { AccessCache, RECHECK_MS } from '../shared/jobs/access.ts';
import { JOB_ID } from '../shared/jobs/id.ts';
import type { ClientEvents, ServerEvents } from '../shared/jobs/socket.ts';
import { readStatus } from '../shared/jobs/status.ts';
import { publishNotifierRoute, readPass, readSigningKey, socketPath } from '../shared/jobs/tickets.ts';
import { readJobView } from '../shared/jobs/view.ts';
import type { Caller, Credential } from '../shared/model/access.ts';
import type { App, RoutedApp, Stop } from '../shared/model/app.ts';
import { progress } from '../shared/model/messages.ts';
import { createRoutedServer } from '../shared/platform/listen.ts';
import { Feed, RECONCILE_MS } from './feed.ts';

interface Admitted {
  caller: Caller;
  credential: Credential;
}

type Io = Server<ClientEvents, ServerEvents, Record<never, never>, Admitted>;
type Audience = Pick<BroadcastOperator<ServerEvents, unknown>, 'emit'>;

const CLUSTER = 'cluster';
const MOST_ROOMS_PER_SOCKET = 100;
const MOST_MESSAGE_BYTES = 4096;

const jobSubject = (id: string): string => `job ${id}`;

/** Sockets share a room only if they may see the same things, as all admins do. */
const roomOf = (subject: string, { role, id }: Caller): string => `${subject}/${role === 'admin' ? role : id}`;

function answerHealth(request: IncomingMessage, response: ServerResponse): void {
  const isHealth = request.url === '/healthz';
  response.writeHead(isHealth ? 200 : 404, { 'Content-Type': 'text/plain; charset=utf-8' });
  response.end(isHealth ? 'ok\n' : "This is Smelt's notifier. The pages and the API are on web's route.\n");
}

/** How many jobs' rooms are read on each turn of the timer. Their reads are made together, and so share requests. */
const JOB_ROOMS_PER_TURN = 16;

/** Makes up for lost news. The jobs' rooms take turns, so that many of them add no load. */
function reconcile(feeds: ReadonlyMap<string, Feed<unknown>>, turn: number): void {
  const turns = Math.ceil(feeds.size / JOB_ROOMS_PER_TURN);
  for (const [index, [room, feed]] of [...feeds].entries()) {
    if (room.startsWith(`${CLUSTER}/`) || index % turns === turn % turns) feed.refresh();
  }
}

/** Gives each room that has watchers a feed, and returns the feeds by room. */
function serveRooms(io: Io, { store, log }: App): ReadonlyMap<string, Feed<unknown>> {
  const feeds = new Map<string, Feed<unknown>>();
  const { adapter } = io.sockets;
  adapter.on('delete-room', (room: string) => {
    feeds.get(room)?.close();
    feeds.delete(room);
  });

  function watch<State>(
    socket: Socket,
    subject: string,
    read: () => Promise<State>,
    tell: (to: Audience, state: State) => void,
  ): void {
    if (socket.rooms.size > MOST_ROOMS_PER_SOCKET) return;
    const room = roomOf(subject, socket.data.caller);
    void socket.join(room);
    const feed =
      feeds.get(room) ??
      new Feed({
        read,
        send(state, changed, newcomers): void {
          if (changed || newcomers.length > 0) tell(io.to(changed ? room : newcomers), state);
        },
        watchers: () => adapter.rooms.get(room)?.size ?? 0,
        onError: (error) => log.warn({ room }, `An update could not be read. ${error.message}`),
      });
    feeds.set(room, feed);
    feed.welcome(socket.id);
  }

  io.on('connection', (socket) => {
    socket.on('watch-cluster', () =>
      watch(
        socket,
        CLUSTER,
        () => readStatus(store, socket.data.caller),
        (to, status) => to.emit('cluster', status),
      ),
    );
    socket.on('watch-job', (id) => {
      if (typeof id !== 'string' || !JOB_ID.test(id)) return void socket.emit('job-gone', id);
      watch(
        socket,
        jobSubject(id),
        () => readJobView(store, id, socket.data.caller),
        (to, view) => (view ? to.emit('job', view) : to.emit('job-gone', id)),
      );
    });
  });
  return feeds;
}

/** Admits a socket that has a ticket, and disconnects it once its token is revoked or expires, or it signs out. */
function admitByTicket(io: Io, key: string, accessCache: AccessCache): void {
  // While the store is down nobody can be vouched for. Pages poll meanwhile, and connect again afterwards.
  const identify = (credential: Credential): Promise<Caller | undefined> =>
    accessCache.identify(credential).catch(() => undefined);
  io.use(async (socket, next) => {
    const { ticket } = socket.handshake.auth;
    const credential = typeof ticket === 'string' ? readPass(key, ticket, Date.now()) : undefined;
    const caller = credential && (await identify(credential));
    if (!caller) return next(new Error('The ticket is missing, wrong or too old. POST /api/tickets gives a new one.'));
    socket.data = { caller, credential };
    next();
  });
  io.on('connection', (socket) => {
    const recheck = setInterval(async () => {
      if (!(await identify(socket.data.credential))) socket.disconnect(true);
    }, RECHECK_MS);
    socket.on('disconnect', () => clearInterval(recheck));
  });
}

export async function startNotifier(app: RoutedApp): Promise<{ server: HttpServer; stop: Stop }> {
  const { store, instance, log } = app;
  const key = await readSigningKey(store);
  const route = instance.uris.find((uri) => !/\.internal(\/|$)/.test(uri));
  const server = createRoutedServer(answerHealth);
  // Long polling would need every request of a session to reach one instance.
  const io: Io = new Server(server, {
    path: socketPath(route ?? 'none'),
    transports: ['websocket'],
    serveClient: false,
    maxHttpBufferSize: MOST_MESSAGE_BYTES,
  });
  const accessCache = new AccessCache(store);
  admitByTicket(io, key, accessCache);

  const feeds = serveRooms(io, app);
  const stopped = new AbortController();
  await store.queues.tail(
    progress,
    {
      onMessage(update): void {
        const subjects = update.type === 'job' ? [CLUSTER, jobSubject(update.job)] : [CLUSTER];
        for (const [room, feed] of feeds) if (subjects.includes(room.split('/')[0])) feed.refresh();
      },
      onGap(): void {
        for (const feed of feeds.values()) feed.refresh();
      },
    },
    stopped.signal,
  );
  await app.listen(server);
  let turn = 0;
  const reconciling = setInterval(() => reconcile(feeds, turn++), RECONCILE_MS).unref();
  if (route) await publishNotifierRoute(store, route);
  else
    log.warn('The notifier has no route, so pages will poll for updates. Map one with cf map-route, and restart it.');

  const stop = async (): Promise<void> => {
    stopped.abort();
    clearInterval(reconciling);
    await io.close();
  };
  return { server, stop };
}
