// A page says what it shows with `data-watch`: a job's id, or `cluster`. Once it has no such mark, it is final.
// Not imported on demand: a browser remembers that an import failed, as one would while web restarts.
import { io, type Socket } from 'socket.io-client';
import type { Admission, ClientEvents, ServerEvents } from '../../../shared/jobs/socket.ts';
import { send } from './request.ts';
import { refresh } from './update.ts';

const POLL_MS = 1000;
/** With a socket the page still polls, but seldom: it has clocks to move on. */
const POLLS_SKIPPED = 4;
const RECONNECT_MS = 3000;

let socket: Socket<ServerEvents, ClientEvents> | undefined;
let triedAt = Number.NEGATIVE_INFINITY;
let subscribed = new Set<string>();

const subjects = (): string[] =>
  [...document.querySelectorAll<HTMLElement>('[data-watch]')].map((element) => element.dataset.watch ?? '');

/** Each connection takes a new ticket, and finds the notifier anew. */
async function connect(): Promise<void> {
  const answer = await send('POST', '/api/tickets');
  // Polling covers for a socket that cannot be had, and each update of the page tries again.
  if (answer.status !== 200) return;
  const { url, path, ticket }: Admission = JSON.parse(answer.responseText);
  if (!url) return;
  socket?.close();
  socket = io(url, { path, transports: ['websocket'], auth: { ticket }, reconnection: false, forceNew: true });
  subscribed = new Set();
  socket.on('connect', follow).onAny(refresh);
  socket.on('connect_error', () => socket?.close());
  socket.on('disconnect', () => socket?.close());
}

function follow(): void {
  const wanted = subjects();
  if (wanted.length === 0) socket?.close();
  else if (socket?.connected) {
    for (const subject of wanted.filter((each) => !subscribed.has(each))) {
      subscribed.add(subject);
      if (subject === 'cluster') socket.emit('watch-cluster');
      else socket.emit('watch-job', subject);
    }
  } else if (!socket?.active && performance.now() - triedAt > RECONNECT_MS) {
    triedAt = performance.now();
    connect();
  }
}

export function watch(): void {
  let polls = 0;
  const poll = (): void => {
    if (subjects().length > 0) refresh();
  };
  setInterval(() => {
    if (!socket?.connected || ++polls % (POLLS_SKIPPED + 1) === 0) poll();
  }, POLL_MS);
  document.addEventListener('visibilitychange', poll);
  document.addEventListener('updated', follow);
  follow();
}
