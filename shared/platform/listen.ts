import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerOptions } from 'node:http';
import { Socket } from 'node:net';
import { type Instance, SetupError } from './instance.ts';

/** Cloud Foundry's router reuses an idle connection for 90 s, and gets a 502 if we close it first. */
const KEEP_ALIVE_MS = 95_000;
/** As long as the router lets a request last. */
const SILENCE_MS = 900_000;
/** How long to wait for the rest of a request that has been answered already. */
export const LINGER_MS = 5000;
/** Parameters, which may be long lists, travel in the URL. */
export const MAX_HEADER_BYTES = 256 * 1024;

/**
 * Node closes a connection as soon as its last response is written. If the request's body is still arriving, that
 * resets the connection, and the client may never read the response. This puts the close off until the body has ended
 * or fallen silent.
 */
function closeAfterBody(request: IncomingMessage): void {
  const { socket } = request;
  const close = socket.destroySoon.bind(socket);
  socket.destroySoon = (): void => {
    if (request.complete) {
      close();
    } else {
      socket.setTimeout(LINGER_MS, () => socket.destroy());
      request.once('end', close).unpipe().resume();
    }
  };
}

/** A server for behind the router. A request may take any time, so long as it does not fall silent. */
export function createRoutedServer(listener: RequestListener, more?: ServerOptions): Server {
  const options = { requestTimeout: 0, keepAliveTimeout: KEEP_ALIVE_MS, maxHeaderSize: MAX_HEADER_BYTES };
  const server = createServer({ ...options, ...more, headersTimeout: KEEP_ALIVE_MS + 5000 }, listener);
  return server.on('request', (request, response) => {
    if (!response.shouldKeepAlive) closeAfterBody(request);
    // A request that has arrived whole and waits for its job is silent too, but has not stalled.
    response.setTimeout(SILENCE_MS, () => {
      if (!request.complete || response.headersSent) response.destroy();
    });
  });
}

/** With `predecessor`, `server` takes over its listening socket instead of opening the port. */
export async function listen(server: Server, { host, port, sandbox }: Instance, predecessor?: Server): Promise<void> {
  try {
    await once(predecessor ? server.listen(predecessor) : server.listen(port, host), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === 'EADDRINUSE' ? `Port ${port} is in use` : `Port ${port} cannot be opened (${message})`;
    throw new SetupError(`${cause}. Set PORT to a free one.`);
  }
  if (!sandbox) return;
  // The sandbox's router hands over the connection of a large upload, with what it has read from it.
  const adopt = (read: string, socket: unknown): void => {
    if (!(socket instanceof Socket)) return;
    socket.unshift(read, 'base64');
    server.emit('connection', socket);
  };
  process.on('message', adopt);
  server.once('close', () => process.off('message', adopt));
}
