import { join } from 'node:path';
import express, { type Request, Router } from 'express';
import type { App } from '../../shared/platform/app.ts';
import { Views } from './views.ts';

export interface PagesOptions {
  /** The folder that holds `views/` and `public/`. */
  root: string;
  /** `locked` when the deployment has no token. */
  access(request: Request): 'locked' | 'signed-out' | 'signed-in';
}

/**
 * Every page and asset. Mount it last: it answers whatever is left with a page. It leaves two things to the server:
 * `GET /?token=TOKEN`, and the sign-in form's `POST /sign-in` (URL-encoded `token` and `next`, a local path), which
 * redirects to `next` with the cookie set, or else calls `next()` so that the form is shown again.
 */
export function pages(app: App, { root, access }: PagesOptions): Router {
  const views = new Views(join(root, 'views'));
  const router = Router();
  router.use('/assets', express.static(join(root, 'public')));
  router.use((request, response, next) => {
    const state = access(request);
    if (state === 'signed-in') return next();
    const page = state === 'locked' ? 'locked' : 'sign-in';
    response.status(401).send(views.render(page, { sandbox: app.instance.sandbox, next: request.path }));
  });
  return router;
}
