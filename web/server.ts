import { once } from 'node:events';
import { IncomingMessage, type Server, type ServerOptions, ServerResponse } from 'node:http';
import express, { type Express, type RequestHandler, type Router } from 'express';
import helmet from 'helmet';
import { AccessCache } from '../shared/jobs/access.ts';
import { readNotifierRoute, readSigningKey } from '../shared/jobs/tickets.ts';
import type { RoutedApp, Stop } from '../shared/model/app.ts';
import { createRoutedServer } from '../shared/platform/listen.ts';
import { Authenticator } from './access/authenticator.ts';
import { refuseCrossSite } from './access/cross-site.ts';
import { publishGeneration } from './access/generation.ts';
import type { Web } from './api/context.ts';
import { answerProblems } from './api/http-error.ts';
import { api } from './api/index.ts';
import { Watcher } from './api/watcher.ts';

/** After SIGTERM: when those who wait for a job are sent away, and when the last connections are cut. */
const WAITING_GRACE_MS = 3000;
const DRAIN_MS = 7000;
const IDLE_CHECK_MS = 20;

const SELF = ["'self'"];
const NONE = ["'none'"];
const CLOSED = { defaultSrc: NONE, baseUri: NONE, formAction: SELF, frameAncestors: NONE };

/** A page may load only our own assets, and talk only to us and the notifier. */
function pagePolicy({ store, instance }: Web): RequestHandler {
  return async (request, response, next) => {
    // With the store down, the page that says so must still be shown.
    const route = await readNotifierRoute(store).catch(() => undefined);
    const url = route ? new URL(`${request.secure ? 'wss' : 'ws'}://${route}`) : undefined;
    // A sandbox's notifier gets another port with each start, which a page that stays open must be able to follow.
    const socket = url ? [instance.shell ? `${url.protocol}//${url.hostname}:*` : url.origin] : [];
    const own = { scriptSrc: SELF, styleSrc: SELF, imgSrc: SELF, fontSrc: SELF, connectSrc: [...SELF, ...socket] };
    helmet.contentSecurityPolicy({ useDefaults: false, directives: { ...CLOSED, ...own } })(request, response, next);
  };
}

/** The pages load when the first is asked for, so that a job from the command line never waits for them. */
function lazyPages(web: Web, gate: Authenticator, root: string): RequestHandler {
  let router: Promise<Router> | undefined;
  return async (request, response, next) => {
    router ??= import('./pages/index.ts').then(({ pages }) => pages(web, { root, gate }));
    (await router)(request, response, next);
  };
}

function createApp(web: Web, root: string, busy: Set<Promise<void>>): Express {
  const gate = new Authenticator(web);
  const app = express().set('trust proxy', true).set('etag', false);
  // With no referrer at all, a form of our own would be sent with `Origin: null`.
  const referrerPolicy = { policy: 'same-origin' } as const;
  app.use(helmet({ contentSecurityPolicy: { useDefaults: false, directives: CLOSED }, referrerPolicy }));
  // Does not ask the store: Cloud Foundry restarts an instance that fails this, which would not bring a database back.
  app.get('/healthz', (_request, response) => response.json({ status: 'ok' }));
  app.use(refuseCrossSite);
  app.get('/metrics', (request, _response, next) => {
    request.url = '/api/metrics';
    next();
  });
  app.use('/api', gate.guardApi, api(web, busy));
  app.use(gate.routes());
  app.get(/^\/(?!assets\/)/, pagePolicy(web));
  app.post(['/sign-in', '/tokens'], pagePolicy(web));
  app.use(lazyPages(web, gate, root));
  return app.use(answerProblems(web.log));
}

/** Express changes the prototype of each request and response, which slows all use of them, unless they have it already. */
function classesFor(app: Express): ServerOptions {
  class Request extends IncomingMessage {}
  class Response extends ServerResponse {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request);
  app.response = Object.setPrototypeOf(Response.prototype, app.response);
  return { IncomingMessage: Request, ServerResponse: Response as typeof ServerResponse };
}

/** `root` holds the pages' `views/` and `public/`. */
export async function startWeb(app: RoutedApp, root: string): Promise<{ server: Server; stop: Stop }> {
  const [watcher, signingKey] = await Promise.all([Watcher.start(app.store), readSigningKey(app.store)]);
  const web: Web = { ...app, watcher, signingKey, accessCache: new AccessCache(app.store), traffic: new Map() };
  await publishGeneration(web);
  const busy = new Set<Promise<void>>();
  const listener = createApp(web, root, busy);
  const server = createRoutedServer(listener, classesFor(listener));
  await app.listen(server);
  if (!app.settings.token)
    app.log.warn('Smelt is locked, because SMELT_TOKEN is not set. The start page shows the remedy.');

  const stop = async (): Promise<void> => {
    const timers = [
      setInterval(() => server.closeIdleConnections(), IDLE_CHECK_MS),
      setTimeout(() => watcher.stop(), WAITING_GRACE_MS),
      setTimeout(() => server.closeAllConnections(), DRAIN_MS),
    ];
    await once(server.close(), 'close');
    // An upload that was cut still records how far it came, and `close` waits for none that a sandbox handed over.
    await Promise.allSettled(busy);
    for (const timer of timers) clearTimeout(timer);
    watcher.stop();
  };
  return { server, stop };
}
