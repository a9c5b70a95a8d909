import { join } from 'node:path';
import express, { type ErrorRequestHandler, type Request, type RequestHandler, Router } from 'express';
import { type JobView, readJobRecords, viewOf } from '../../shared/jobs/view.ts';
import type { App } from '../../shared/model/app.ts';
import type { Job } from '../../shared/model/job.ts';
import { HttpError, problemOf } from '../api/http-error.ts';
import { findJob } from '../api/job-records.ts';
import type { Access } from '../auth.ts';
import { Address } from './address.ts';
import { clusterPage } from './cluster.ts';
import { Coalescer } from './coalesce.ts';
import { againPage, startPage } from './forms.ts';
import { historyPage } from './history.ts';
import { frameOf } from './job/frame.ts';
import { resultPage } from './job/result.ts';
import { wordPage } from './job/word.ts';
import { workPage } from './job/work.ts';
import { referencePage } from './reference.ts';
import { Views } from './views.ts';

export interface PagesOptions {
  /** The folder that holds `views/` and `public/`. */
  root: string;
  access(request: Request): Access;
}

/** The token is made where the line is pasted, so nobody who saw this page knows it. */
const UNLOCK = 'cf set-env smelt-web SMELT_TOKEN "$(openssl rand -hex 24)" && cf restart smelt-web';

/** Where the API's wording would send a reader to a route. */
const WORDING: Record<string, { title: string; detail: string }> = {
  'unknown-job': { title: 'No such job', detail: 'It may have been deleted, or the address may be incomplete.' },
  'unknown-page': { title: 'No such page', detail: 'Check the address.' },
  internal: { title: 'This page failed', detail: 'That should not happen. The cause is in web’s log.' },
};

function guard({ instance }: App, views: Views, access: PagesOptions['access']): RequestHandler {
  return (request, response, next) => {
    response.set('Cache-Control', 'no-store');
    const state = access(request);
    if (state === 'signed-in') return next();
    const refused = request.method === 'POST' || 'token' in request.query;
    const model = {
      unlock: UNLOCK,
      sandbox: instance.sandbox,
      refused,
      tokenLogged: !instance.sandbox && 'token' in request.query,
      next: refused ? (request.body?.next ?? '/') : request.originalUrl,
    };
    response.status(401).send(views.render(state === 'locked' ? 'locked' : 'sign-in', model));
  };
}

function showProblems({ log }: App, views: Views): ErrorRequestHandler {
  return (error, request, response, _next) => {
    const known = problemOf(error);
    if (!known) log.error({ err: error, path: request.path }, 'A page failed');
    const model = WORDING[known?.code ?? 'internal'] ?? { title: 'This cannot be shown', detail: known?.message };
    response.status(known?.status ?? 500).send(views.render('problem', model));
  };
}

/** Every page and asset. It is mounted last, after the routes that sign in, and answers whatever is left. */
export function pages(app: App, { root, access }: PagesOptions): Router {
  const { store } = app;
  const views = new Views(join(root, 'views'));
  const refreshes = new Coalescer<Buffer>();

  const page =
    (template: string, model: (address: Address, request: Request) => Promise<object>): RequestHandler =>
    async (request, response) => {
      const render = async (): Promise<Buffer> =>
        Buffer.from(views.render(template, await model(new Address(request.originalUrl), request)));
      const html = request.get('Smelt-Refresh') ? refreshes.share(request.originalUrl, render) : render();
      response.type('html').send(await html);
    };

  const jobPage = (
    template: string,
    model: (job: Job, view: JobView, address: Address) => Promise<object>,
  ): RequestHandler =>
    page(template, async (address, { params }) => {
      const job = await findJob(store, String(params.id));
      const view = await viewOf(store, await readJobRecords(store, job));
      return { job: frameOf(view, Date.now()), ...(await model(job, view, address)) };
    });

  const routes: Record<string, RequestHandler> = {
    '/': page('start', () => startPage(store)),
    '/jobs': page('history', (address) => historyPage(store, address, Date.now())),
    '/jobs/:id': jobPage('result', (job, view, address) => resultPage(store, job, view, address)),
    '/jobs/:id/word': jobPage('word', (_, view, address) => wordPage(store, view, address)),
    '/jobs/:id/work': jobPage('work', (_, view) => workPage(store, view, Date.now())),
    '/jobs/:id/again': jobPage('again', (job) => againPage(store, job)),
    '/cluster': page('cluster', () => clusterPage(app)),
    '/reference': page('reference', (_, { protocol, host }) => referencePage(`${protocol}://${host}`)),
  };

  const router = Router();
  router.use('/assets', express.static(join(root, 'public')));
  router.use(guard(app, views, access));
  for (const [path, handler] of Object.entries(routes)) router.get(path, handler);
  router.use(() => {
    throw new HttpError(404, 'unknown-page', 'There is no such page.');
  });
  return router.use(showProblems(app, views));
}
