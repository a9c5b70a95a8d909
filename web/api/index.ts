import { type Request, type Response, Router } from 'express';
import type { Web } from './context.ts';
import type { OpenApiDocument } from './openapi.ts';
import { Problem } from './problem.ts';
import { familyOf, parseQuery, type Route, route } from './route.ts';
import { blueprintRoutes } from './routes/blueprints.ts';
import { clusterRoutes } from './routes/cluster.ts';
import { jobRoutes } from './routes/jobs.ts';
import { resultRoutes } from './routes/results.ts';
import { streamRoutes } from './routes/streams.ts';
import { uploadRoutes } from './routes/uploads.ts';

export const openApiDocument = async (): Promise<OpenApiDocument> => (await import('./openapi.ts')).describeApi(ROUTES);

const ROUTES: Route[] = [
  ...jobRoutes,
  ...streamRoutes,
  ...resultRoutes,
  ...uploadRoutes,
  ...blueprintRoutes,
  ...clusterRoutes,
  route({
    method: 'get',
    path: '/openapi.json',
    summary: 'Gives this description.',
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

async function answer(web: Web, declared: Route, request: Request, response: Response): Promise<void> {
  const startedAt = performance.now();
  const gone = new AbortController();
  response.on('close', () => {
    if (!response.writableFinished) gone.abort();
    count(web, declared, response.statusCode, (performance.now() - startedAt) / 1000);
  });
  const search = new URL(request.url, 'http://web').searchParams;
  await declared.handle({
    web,
    request: request as Request<Record<string, string>>,
    response,
    query: parseQuery(declared, search),
    family: (prefix) => familyOf(search, prefix),
    signal: gone.signal,
  });
}

/** Everything under `/api`, for requests that were admitted. `busy` holds each answer until its work is over. */
export function api(web: Web, busy: Set<Promise<void>>): Router {
  const router = Router();
  for (const declared of ROUTES) {
    router[declared.method](declared.path, (request, response) => {
      const work = answer(web, declared, request, response).finally(() => busy.delete(work));
      busy.add(work);
      return work;
    });
  }
  for (const path of new Set(ROUTES.map((each) => each.path))) {
    const allowed = ROUTES.flatMap((each) => (each.path === path ? each.method.toUpperCase() : [])).join(', ');
    router.all(path, (request, response) => {
      response.set('Allow', allowed);
      throw new Problem(405, 'wrong-method', `This route does not take ${request.method}. Use ${allowed}.`);
    });
  }
  router.use(() => {
    throw new Problem(404, 'unknown-route', 'There is no such route. GET /api/openapi.json lists them.');
  });
  return router;
}
