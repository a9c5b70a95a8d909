import { type Request, type Response, Router } from 'express';
import { RECHECK_MS } from '../../shared/jobs/access.ts';
import type { Job } from '../../shared/model/job.ts';
import { type Identity, identityOf } from '../access/authenticator.ts';
import { authorize } from '../access/rules.ts';
import type { Web } from './context.ts';
import { HttpError } from './http-error.ts';
import type { OpenApiDocument } from './openapi.ts';
import { familyOf, PRIVATE_QUERY, parseQuery, type Route, route } from './route.ts';
import { blueprintRoutes } from './routes/blueprints.ts';
import { clusterRoutes } from './routes/cluster.ts';
import { jobRoutes } from './routes/jobs.ts';
import { previewRoutes } from './routes/preview.ts';
import { resultRoutes } from './routes/results.ts';
import { streamRoutes } from './routes/streams.ts';
import { tokenRoutes } from './routes/tokens.ts';
import { uploadRoutes } from './routes/uploads.ts';

export const openApiDocument = async (): Promise<OpenApiDocument> => (await import('./openapi.ts')).describeApi(ROUTES);

const ROUTES: Route[] = [
  ...jobRoutes,
  ...streamRoutes,
  ...resultRoutes,
  ...previewRoutes,
  ...uploadRoutes,
  ...blueprintRoutes,
  ...clusterRoutes,
  ...tokenRoutes,
  route({
    id: 'getOpenApi',
    method: 'get',
    path: '/openapi.json',
    access: 'viewer',
    summary: 'Gives this description.',
    gives: ['ApiDescription'],
    answers: { 200: 'An OpenAPI 3.1 document.' },
    handle: async ({ response }) => response.json(await openApiDocument()),
  }),
];

function count({ traffic }: Web, { method, path }: Route, status: number, seconds: number): void {
  const key = `${method} ${path} ${status}`;
  const labels = { method: method.toUpperCase(), route: `/api${path}`, status: String(status) };
  const tally = traffic.get(key) ?? { labels, count: 0, seconds: 0 };
  traffic.set(key, { labels, count: tally.count + 1, seconds: tally.seconds + seconds });
}

/** Cuts a long request, such as a wait or an upload, once its credential is no longer good. */
function endIfRevoked({ accessCache }: Web, { credential }: Identity, response: Response): void {
  const recheck = setInterval(async () => {
    // An outage is left for the request itself to meet and report.
    if (response.destroyed) clearInterval(recheck);
    else if (!(await accessCache.identify(credential).catch(() => true))) response.destroy();
  }, RECHECK_MS).unref();
  response.on('close', () => clearInterval(recheck));
}

async function answer(web: Web, declared: Route, request: Request, response: Response): Promise<void> {
  const startedAt = performance.now();
  const gone = new AbortController();
  response.on('close', () => {
    if (!response.writableFinished) gone.abort();
    count(web, declared, response.statusCode, (performance.now() - startedAt) / 1000);
  });
  const identity = identityOf(response);
  endIfRevoked(web, identity, response);
  const job = await authorize(web.store, identity.caller, declared.access, String(request.params.id));
  const search = new URL(request.url, 'http://web').searchParams;
  for (const [name, value] of new URLSearchParams(request.get(PRIVATE_QUERY))) search.append(name, value);
  await declared.handle({
    web,
    ...identity,
    job(): Job {
      if (!job) throw new Error(`The route ${declared.path} has no access rule about a job.`);
      return job;
    },
    request: request as Request<Record<string, string>>,
    response,
    query: parseQuery(declared, search),
    family: (prefix) => familyOf(search, prefix),
    signal: gone.signal,
  });
}

/** Picks, among the routes of one path, the one for the request's method. A GET route answers HEAD too. */
function chooseRoute(routes: Route[], request: Request, response: Response): Route {
  // tus lets a client that cannot send PATCH name the method in a header.
  const override = uploadRoutes.includes(routes[0]) ? request.get('X-HTTP-Method-Override') : undefined;
  const method = (override ?? request.method).toUpperCase();
  const methods = routes.map((each) => each.method.toUpperCase());
  const chosen = routes[methods.indexOf(method === 'HEAD' && !methods.includes(method) ? 'GET' : method)];
  if (chosen) return chosen;
  const allowed = methods.join(', ');
  response.set('Allow', allowed);
  throw new HttpError(405, 'wrong-method', `This route does not take ${method}. Use ${allowed}.`);
}

/** Everything under `/api`, for requests that were admitted. `busy` holds each answer until its work is over. */
export function api(web: Web, busy: Set<Promise<void>>): Router {
  const router = Router();
  for (const path of new Set(ROUTES.map((each) => each.path))) {
    const routes = ROUTES.filter((each) => each.path === path);
    router.all(path, (request, response) => {
      const work = answer(web, chooseRoute(routes, request, response), request, response).finally(() =>
        busy.delete(work),
      );
      busy.add(work);
      return work;
    });
  }
  router.use(() => {
    throw new HttpError(404, 'unknown-route', 'There is no such route. GET /api/openapi.json lists them.');
  });
  return router;
}
