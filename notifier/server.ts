import type { Server as HttpServer, IncomingMessage, ServerResponse } from 'node:http';
import { type BroadcastOperator, Server, type Socket } from 'socket.io';
import { JOB_ID } from '../shared/jobs/id.ts';
import type { ClientEvents, ServerEvents } from '../shared/jobs/socket.ts';
import { readStatus } from '../shared/jobs/status.ts';
import { isValidPass, publishNotifierRoute, readSigningKey, socketPath } from '../shared/jobs/tickets.ts';
import { readJobView } from '../shared/jobs/view.ts';
import type { App, RoutedApp, Stop } from '../shared/model/app.ts';
import { progress } from '../shared/model/messages.ts';
import { createRoutedServer } from '../shared/platform/listen.ts';
import { Feed } from './feed.ts';

type Io = Server<ClientEvents, ServerEvents>;
type Audience = Pick<BroadcastOperator<ServerEvents, unknown>, 'emit'>;

const CLUSTER_ROOM = 'cluster';
const MOST_ROOMS_PER_SOCKET = 100;
const MOST_MESSAGE_BYTES = 4096;

const jobRoom = (id: string): string => `job ${id}`;

function answerHealth(request: IncomingMessage, response: ServerResponse): void {
  const isHealth = request.url === '/healthz';
  response.writeHead(isHealth ? 200 : 404, { 'Content-Type': 'text/plain; charset=utf-8' });
  response.end(isHealth ? 'ok\n' : "This is Smelt's notifier. The pages and the API are on web's route.\n");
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
    room: string,
    read: () => Promise<State>,
    tell: (to: Audience, state: State) => void,
  ): void {
    if (socket.rooms.size > MOST_ROOMS_PER_SOCKET) return;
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
        CLUSTER_ROOM,
        () => readStatus(store),
        (to, status) => to.emit('cluster', status),
      ),
    );
    socket.on('watch-job', (id) => {
      if (typeof id !== 'string' || !JOB_ID.test(id)) return void socket.emit('job-gone', id);
      watch(
        socket,
        jobRoom(id),
        () => readJobView(store, id),
        (to, view) => (view ? to.emit('job', view) : to.emit('job-gone', id)),
      );
    });
  });
  return feeds;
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
  io.use(({ handshake }, next) => {
    const { ticket } = handshake.auth;
    const admitted = typeof ticket === 'string' && isValidPass(key, ticket, Date.now());
    next(
      admitted ? undefined : new Error('The ticket is missing, wrong or too old. POST /api/tickets gives a new one.'),
    );
  });

  const feeds = serveRooms(io, app);
  const stopped = new AbortController();
  await store.queues.tail(
    progress,
    {
      onMessage(update): void {
        if (update.type === 'job') feeds.get(jobRoom(update.job))?.refresh();
        feeds.get(CLUSTER_ROOM)?.refresh();
      },
      onGap(): void {
        for (const feed of feeds.values()) feed.refresh();
      },
    },
    stopped.signal,
  );
  await app.listen(server);
  if (route) await publishNotifierRoute(store, route);
  else
    log.warn('The notifier has no route, so pages will poll for updates. Map one with cf map-route, and restart it.');

  const stop = async (): Promise<void> => {
    stopped.abort();
    await io.close();
  };
  return { server, stop };
}
