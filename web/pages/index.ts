import { join } from 'node:path';
import express, { type ErrorRequestHandler, type Request, type RequestHandler, type Response, Router } from 'express';
import { mayManage } from '../../shared/jobs/access.ts';
import { type JobView, readJobRecords, viewOf } from '../../shared/jobs/view.ts';
import type { Caller } from '../../shared/model/access.ts';
import type { App } from '../../shared/model/app.ts';
import type { Job } from '../../shared/model/job.ts';
import type { Store } from '../../shared/store/store.ts';
import { type Authenticator, identityOf } from '../access/authenticator.ts';
import { type Access, authorize, hasRole } from '../access/rules.ts';
import type { Web } from '../api/context.ts';
import { HttpError, problemOf } from '../api/http-error.ts';
import { Address } from './address.ts';
import { clusterPage } from './cluster.ts';
import { Coalescer } from './coalesce.ts';
import { Commands } from './commands.ts';
import { againPage, startPage } from './forms.ts';
import { historyPage } from './history.ts';
import { frameOf } from './job/frame.ts';
import { resultPage } from './job/result.ts';
import { workPage } from './job/work.ts';
import { referencePage } from './reference.ts';
import { filesPage } from './text/files.ts';
import { keywordsPage } from './text/keywords.ts';
import { wordPage } from './text/word.ts';
import { newTokenPage, tokensPage } from './tokens.ts';
import { Views } from './views.ts';

export interface PagesOptions {
  /** The folder that holds `views/` and `public/`. */
  root: string;
  gate: Authenticator;
}

/** The token is made where the line is pasted, so nobody who saw this page knows it. */
const UNLOCK = 'cf set-env smelt-web SMELT_TOKEN "$(openssl rand -hex 24)" && cf restart smelt-web';

/** Where the API's wording would send a reader to a route. */
const WORDING: Record<string, { title: string; detail: string }> = {
  'unknown-job': { title: 'No such job', detail: 'It may be private or deleted, or the address may be incomplete.' },
  'unknown-page': { title: 'No such page', detail: 'Check the address.' },
  internal: { title: 'This page failed', detail: 'That should not happen. The cause is in web’s log.' },
};

function guard({ instance, settings }: App, views: Views, gate: Authenticator): RequestHandler {
  return async (request, response, next) => {
    response.set('Cache-Control', 'no-store');
    response.locals.identity = await gate.identify(request);
    if (response.locals.identity) return next();
    const refused = request.path === '/sign-in' || 'token' in request.query;
    const model = {
      unlock: UNLOCK,
      sandbox: instance.sandbox,
      refused,
      tokenLogged: !instance.sandbox && 'token' in request.query,
      next: refused ? (request.body?.next ?? '/') : request.originalUrl,
    };
    response.status(401).send(views.render(settings.token ? 'sign-in' : 'locked', model));
  };
}

/** What the layout shows of whoever is signed in. Nobody is known yet if the guard itself failed. */
function meOf(response: Response): object | undefined {
  const caller = identityOf(response)?.caller;
  return caller && { name: caller.name, role: caller.role, runs: hasRole(caller, 'runner') };
}

function showProblems({ log }: App, views: Views): ErrorRequestHandler {
  return (error, request, response, _next) => {
    const known = problemOf(error);
    if (!known) log.error({ err: error, path: request.path }, 'A page failed');
    const model = WORDING[known?.code ?? 'internal'] ?? { title: 'This cannot be shown', detail: known?.message };
    response.status(known?.status ?? 500).send(views.render('problem', { ...model, me: meOf(response) }));
  };
}

interface Visit {
  web: Web;
  caller: Caller;
  address: Address;
  request: Request;
  commands: Commands;
  /** The job that the page's `access` rule found and checked. */
  job?: Job;
}

interface Page {
  method?: 'post';
  path: string;
  access: Access;
  template: string;
  model(visit: Visit): Promise<object>;
}

const aboutJob =
  (model: (store: Store, job: Job, view: JobView, visit: Visit) => Promise<object>): Page['model'] =>
  async (visit) => {
    const { web, caller, commands, job } = visit;
    if (!job) throw new Error('A page about a job needs an access rule about a job.');
    const view = await viewOf(web.store, await readJobRecords(web.store, job));
    const frame = await frameOf(web.store, view, commands, mayManage(caller, job));
    return { job: frame, ...(await model(web.store, job, view, visit)) };
  };

export const PAGES: Page[] = [
  { path: '/', access: 'runner', template: 'start', model: ({ web, caller }) => startPage(web, caller) },
  {
    path: '/jobs',
    access: 'viewer',
    template: 'history',
    model: ({ web, caller, address }) => historyPage(web.store, caller, address, Date.now()),
  },
  {
    path: '/jobs/:id',
    access: 'job-reader',
    template: 'result',
    model: aboutJob((_, job, view, visit) => resultPage(visit, job, view, visit.address)),
  },
  // These run jobs over the input, which sharing does not give away.
  ...Object.entries({ word: wordPage, files: filesPage, keywords: keywordsPage }).map(
    ([name, page]): Page => ({
      path: `/jobs/:id/${name}`,
      access: 'job-owner',
      template: name,
      model: aboutJob((_, job, view, visit) => page(visit, job, view, visit.address)),
    }),
  ),
  {
    path: '/jobs/:id/work',
    access: 'job-reader',
    template: 'work',
    model: aboutJob((store, _, view, { commands }) => workPage(store, view, commands, Date.now())),
  },
  { path: '/jobs/:id/again', access: 'job-owner', template: 'again', model: aboutJob(againPage) },
  {
    path: '/cluster',
    access: 'viewer',
    template: 'cluster',
    model: ({ web, caller, commands }) => clusterPage(web, caller, commands),
  },
  {
    path: '/reference',
    access: 'viewer',
    template: 'reference',
    model: ({ caller, commands }) => referencePage(caller, commands),
  },
  { path: '/tokens', access: 'admin', template: 'tokens', model: ({ web }) => tokensPage(web) },
  {
    method: 'post',
    path: '/tokens',
    access: 'admin',
    template: 'tokens',
    model: ({ web, caller, request }) => newTokenPage(web, caller, request.body),
  },
];

/** Every page and asset. It is mounted last, after the routes that sign in, and answers whatever is left. */
export function pages(web: Web, { root, gate }: PagesOptions): Router {
  const views = new Views(join(root, 'views'));
  const refreshes = new Coalescer<Buffer>();

  const show =
    ({ method, access, template, model }: Page): RequestHandler =>
    async (request, response) => {
      const { caller } = identityOf(response);
      const render = async (): Promise<Buffer> => {
        const job = await authorize(web.store, caller, access, String(request.params.id));
        const commands = new Commands(web.instance, `${request.protocol}://${request.host}`);
        const visit = { web, caller, request, commands, job, address: new Address(request.originalUrl) };
        return Buffer.from(views.render(template, { ...(await model(visit)), me: meOf(response) }));
      };
      // A page depends on who looks at it, so only the holders of one token share a rendering.
      const shares = !method && request.get('Smelt-Refresh');
      const html = shares ? refreshes.share(`${caller.id} ${request.host} ${request.originalUrl}`, render) : render();
      response.type('html').send(await html);
    };

  const router = Router();
  router.use('/assets', express.static(join(root, 'public')));
  router.use(guard(web, views, gate));
  // A viewer cannot start a job, and so begins at the history.
  router.get('/', (_request, response, next) =>
    hasRole(identityOf(response).caller, 'runner') ? next() : response.redirect(303, '/jobs'),
  );
  for (const page of PAGES) router[page.method ?? 'get'](page.path, express.urlencoded(), show(page));
  router.use(() => {
    throw new HttpError(404, 'unknown-page', 'There is no such page.');
  });
  return router.use(showProblems(web, views));
}
