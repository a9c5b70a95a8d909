import { createHash } from 'node:crypto';
import { parse as parseCookies } from 'cookie';
import express, { type NextFunction, type Request, type RequestHandler, type Response, Router } from 'express';
import { isSameSecret, issuePass, isValidPass } from '../shared/jobs/tickets.ts';
import { HttpError } from './api/http-error.ts';

const SIGN_IN_MS = 30 * 86_400_000;

export type Access = 'locked' | 'signed-out' | 'signed-in';

/** Decides who may come in. With no token it admits nobody. */
export class Authenticator {
  /** Browsers share cookies between the ports of a host, so each store has its own name for it. */
  readonly #cookieName: string;
  /** A new token signs every browser out. */
  readonly #cookieKey: string;

  constructor(
    private readonly token: string | undefined,
    signingKey: string,
  ) {
    this.#cookieName = `smelt-${createHash('sha256').update(signingKey).digest('hex').slice(0, 8)}`;
    this.#cookieKey = `${signingKey} ${token}`;
  }

  access(request: Request): Access {
    if (!this.token) return 'locked';
    const bearer = /^Bearer +(.+)$/i.exec(request.get('Authorization') ?? '')?.[1];
    const pass = parseCookies(request.get('Cookie') ?? '')[this.#cookieName] ?? '';
    const admitted = bearer ? this.#isToken(bearer) : isValidPass(this.#cookieKey, pass, Date.now());
    return admitted ? 'signed-in' : 'signed-out';
  }

  readonly guardApi: RequestHandler = (request, response, next) => {
    response.set('Cache-Control', 'no-store');
    const access = this.access(request);
    if (access === 'signed-in') return next();
    response.set('WWW-Authenticate', 'Bearer');
    if (access === 'locked') {
      const message = 'Smelt is locked, because web has no SMELT_TOKEN. Its start page shows the line that sets one.';
      throw new HttpError(401, 'locked', message);
    }
    const cause = request.get('Authorization') ? 'That is not the token' : 'This needs the token';
    throw new HttpError(401, 'unauthorized', `${cause}. Send it in the header Authorization: Bearer TOKEN.`);
  };

  /**
   * The sign-in form, which the link `/#token=TOKEN` fills in. A wrong token passes on, to the page that asks for the
   * right one. Only a sandbox also takes `/?token=TOKEN`, because Cloud Foundry's router writes each query to its log.
   */
  signIn(sandbox: boolean): Router {
    const admit = (request: Request, response: Response, target: string): void => {
      const pass = issuePass(this.#cookieKey, Date.now() + SIGN_IN_MS);
      const options = { httpOnly: true, sameSite: 'lax', secure: request.secure, maxAge: SIGN_IN_MS } as const;
      response.cookie(this.#cookieName, pass, options).set('Cache-Control', 'no-store').redirect(303, target);
    };
    return Router()
      .get('/', (request, response, next) => {
        if (!sandbox) return next();
        // A token pasted into a link unescaped keeps its plus signs, which a query would read as spaces.
        const given = String(request.query.token ?? '');
        if (this.#isToken(given) || this.#isToken(given.replaceAll(' ', '+'))) admit(request, response, '/');
        else next();
      })
      .post('/sign-in', express.urlencoded(), (request, response, next) => {
        const { token = '', next: target } = request.body ?? {};
        if (this.#isToken(String(token).trim()))
          admit(request, response, /^\/(?!\/)[\w/.?=&%-]*$/.exec(target)?.[0] ?? '/');
        else next();
      });
  }

  #isToken(given: string): boolean {
    return this.token !== undefined && isSameSecret(given, this.token);
  }
}

/**
 * Refuses what a page of another origin makes a browser send, but for a link to one of our pages. SameSite alone
 * would admit other ports of this host, and other tenants of a shared domain.
 */
export function refuseCrossSite(request: Request, _response: Response, next: NextFunction): void {
  const site = request.get('Sec-Fetch-Site');
  const origin = request.get('Origin');
  const foreign = site
    ? site !== 'same-origin' && site !== 'none'
    : origin !== undefined && origin.replace(/^https?:\/\//, '') !== request.get('Host');
  const isLink =
    request.method === 'GET' && request.get('Sec-Fetch-Dest') === 'document' && !/^\/api\b/i.test(request.path);
  if (foreign && !isLink) {
    throw new HttpError(
      403,
      'cross-site',
      "Requests from another site are refused. Use Smelt's own pages, or a client.",
    );
  }
  next();
}
