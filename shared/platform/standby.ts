import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { type AppName, deployedName, type Instance } from './instance.ts';
import { createRoutedServer, listen } from './listen.ts';

/** Shorter than the 10 s that the manifest gives one health check. */
const LONGEST_HOLD_MS = 8000;
const RELOAD_SECONDS = 3;

/**
 * Answers on an app's port until the app has opened its store. Cloud Foundry kills an instance that is not healthy
 * within a minute, and waits longer before each new start, so an app must pass its health check through an outage.
 *
 * Requests are held until the first try at the store has an outcome. So an ordinary start refuses nobody, and an app
 * that is about to exit over a wrong password never looks healthy to `cf push`.
 */
export class Standby {
  readonly #name: AppName;
  readonly #server = createRoutedServer((request, response) => this.#answer(request, response));
  #release = (): void => {};
  readonly #held = new Promise<void>((resolve) => {
    this.#release = resolve;
  });
  #successor?: Server;

  private constructor(name: AppName) {
    this.#name = name;
  }

  static async listen(name: AppName, instance: Instance): Promise<Standby> {
    const standby = new Standby(name);
    // A sandbox sends connections only to an instance that has started, so this server is not to adopt any.
    await listen(standby.#server, { ...instance, sandbox: false });
    setTimeout(standby.#release, LONGEST_HOLD_MS).unref();
    return standby;
  }

  /** From now on, requests are told that the store is down instead of being held. */
  reportOutage(): void {
    this.#release();
  }

  /** Gives the app's own server the listening socket and the held requests. The port is never closed in between. */
  async handOver(server: Server, instance: Instance): Promise<void> {
    await listen(server, instance, this.#server);
    this.#successor = server;
    this.#release();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // A connection that stayed open would still belong to this server after the hand-over.
    response.shouldKeepAlive = false;
    await this.#held;
    if (this.#successor) this.#successor.emit('request', request, response);
    else if (request.url === '/healthz') response.end('ok\n');
    else explainOutage(this.#name, request, response);
  }
}

/** Nobody can sign in without the store, so anyone may read this. The database's address is left to the log. */
function explainOutage(name: AppName, request: IncomingMessage, response: ServerResponse): void {
  const title = 'Smelt cannot reach its database';
  const advice =
    'It keeps trying, and carries on once MongoDB answers. Check that the server is running, and that the URI and ' +
    `the space's security groups lead to it. The log has the exact error: cf logs ${deployedName(name)} --recent`;
  const headers = { 'Cache-Control': 'no-store', 'Retry-After': '1' };
  if (request.headers.accept?.includes('text/html')) {
    response.writeHead(503, { ...headers, 'Content-Type': 'text/html; charset=utf-8', Refresh: RELOAD_SECONDS });
    response.end(`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${title}</title>
<main style="font: 1rem/1.5 system-ui; max-width: 40rem; margin: 4rem auto; padding: 0 1rem">
  <h1>${title}</h1>
  <p>${advice}</p>
  <p>This page reloads by itself.</p>
</main>
</html>
`);
  } else {
    const detail = `${title}. ${advice}`;
    response.writeHead(503, { ...headers, 'Content-Type': 'application/problem+json' });
    response.end(JSON.stringify({ title: 'Service Unavailable', status: 503, code: 'store-unavailable', detail }));
  }
}
