import { once } from 'node:events';
import { Agent, createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import { connect, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { MAX_HEADER_BYTES } from '../../shared/platform/listen.ts';
import { LOOPBACK, listen } from './ports.ts';

/** Below the apps' own keep-alive time, so that the router never sends on a connection that they are closing. */
const IDLE_MS = 60_000;
/** Relaying a larger body would take a good part of the machine from its job. */
const RELAYED_BYTES = 4 << 20;

/** How Cloud Foundry's router answers when an app has no running instance, and when an instance fails a request. */
const UNKNOWN_ROUTE = { status: 404, title: 'Not Found', code: 'unknown_route' };
const ENDPOINT_FAILURE = { status: 502, title: 'Bad Gateway', code: 'endpoint_failure' };

/** An instance that can serve a connection itself. `read` is what has been read from it, and is served first. */
export interface Adopter {
  adopt(socket: Socket, read: Buffer): void;
}

/** One app's route. Like Cloud Foundry's router, it takes the instances in turn and never replays a body. */
export class Router {
  readonly #server: Server;
  readonly #agent = new Agent({ keepAlive: true, timeout: IDLE_MS });
  readonly #sockets = new Set<Socket>();
  readonly #ports: () => number[];
  readonly #adopterAt?: (port: number) => Adopter | undefined;
  #turn = 0;

  /** `ports` gives those of the instances now running. */
  constructor(ports: () => number[], adopterAt?: (port: number) => Adopter | undefined) {
    this.#ports = ports;
    this.#adopterAt = adopterAt;
    this.#server = createServer({ requestTimeout: 0, keepAliveTimeout: IDLE_MS, maxHeaderSize: MAX_HEADER_BYTES })
      .on('request', (incoming, response) => this.#route(incoming, response))
      .on('upgrade', (incoming, socket, head) => this.#tunnel(incoming, socket, head))
      .on('connection', (socket) => this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket))));
  }

  listen(port: number): Promise<number> {
    return listen(this.#server, port);
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
    this.#agent.destroy();
  }

  #inTurn(): number[] {
    const ports = this.#ports();
    const first = this.#turn++ % ports.length;
    return [...ports.slice(first), ...ports.slice(0, first)];
  }

  #route(incoming: IncomingMessage, response: ServerResponse): void {
    const ports = this.#inTurn();
    if (ports.length === 0) return void refuse(response, 'No instance of this app is running.', UNKNOWN_ROUTE);
    // A response has no socket while an earlier one is still using it.
    const isLarge = Number(incoming.headers['content-length']) > RELAYED_BYTES && response.socket;
    const adopter = isLarge ? this.#adopterAt?.(ports[0]) : undefined;
    if (adopter) handOver(incoming, adopter);
    else this.#forward(incoming, response, ports);
  }

  #forward(incoming: IncomingMessage, response: ServerResponse, [port, ...others]: number[]): void {
    if (port === undefined) return void refuse(response, 'No instance of this app answers.');
    const { method, url: path } = incoming;
    const outgoing = request({ host: LOOPBACK, port, method, path, headers: headersOf(incoming), agent: this.#agent });
    let sent = false;
    const send = (): void => {
      sent = true;
      incoming.pipe(outgoing);
    };
    response.on('close', () => (response.writableFinished && incoming.complete) || outgoing.destroy());
    outgoing.on('socket', (socket) => (socket.connecting ? socket.once('connect', send) : send()));
    // An app may refuse a request without reading its body. The client must still get to send it and hear why.
    outgoing.on('close', () => sent && incoming.unpipe(outgoing).resume());
    outgoing.on('response', (answer) => {
      response.writeHead(answer.statusCode ?? 502, answer.rawHeaders);
      // Not `pipeline`, which makes and aborts a signal each time, at more cost than the rest of a short answer.
      answer.on('error', () => response.destroy()).pipe(response);
    });
    outgoing.on('error', () => {
      if (response.headersSent || response.destroyed) return;
      if (!sent || method === 'GET' || method === 'HEAD') this.#forward(incoming, response, others);
      else refuse(response, 'The instance that took this request ended before it answered.');
    });
  }

  async #tunnel(incoming: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on('error', () => socket.destroy());
    const ports = this.#inTurn();
    for (const port of ports) {
      const upstream = connect({ host: LOOPBACK, port, noDelay: true });
      if (!(await once(upstream, 'connect').catch(() => undefined))) continue;
      upstream.write(headOf(incoming));
      upstream.write(head);
      pipeline(socket, upstream, socket, () => {});
      return;
    }
    const { status, title, code } = ports.length === 0 ? UNKNOWN_ROUTE : ENDPOINT_FAILURE;
    socket.end(`HTTP/1.1 ${status} ${title}\r\nX-Cf-Routererror: ${code}\r\n\r\n`);
  }
}

async function handOver(incoming: IncomingMessage, adopter: Adopter): Promise<void> {
  // By then the parser has passed on the start of the body, which came with the head.
  await nextTurn();
  // The client's next request is to come through the router again.
  incoming.headers.connection = 'close';
  const read = Buffer.concat([headOf(incoming), incoming.read() ?? Buffer.alloc(0)]);
  // Reading resumes the socket on the next tick. It must then stay paused, as it may have to wait its turn to be sent.
  process.nextTick(() => adopter.adopt(incoming.socket.pause(), read));
}

function headOf(incoming: IncomingMessage): Buffer {
  const headers = Object.entries(headersOf(incoming)).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`${incoming.method} ${incoming.url} HTTP/1.1\r\n${headers.join('')}\r\n`, 'latin1');
}

function headersOf({
  headers: { expect: _answeredHere, ...headers },
  socket,
}: IncomingMessage): NodeJS.Dict<string | string[]> {
  const forwardedFor = [headers['x-forwarded-for'], socket.remoteAddress].filter(Boolean).join(', ');
  return { 'x-forwarded-proto': 'http', ...headers, 'x-forwarded-for': forwardedFor };
}

function refuse(response: ServerResponse, cause: string, { status, title, code } = ENDPOINT_FAILURE): void {
  response.writeHead(status, { 'content-type': 'application/problem+json', 'x-cf-routererror': code });
  response.end(JSON.stringify({ title, status, detail: `${cause} Try again in a moment.` }));
}
