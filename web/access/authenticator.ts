import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse as parseCookies } from 'cookie';
import express, { type Request, type RequestHandler, type Response, Router } from 'express';
import { callerOf } from '../../shared/jobs/access.ts';
import { isSameSecret, issuePass, readPass } from '../../shared/jobs/tickets.ts';
import { ADMIN, type Caller, type Credential, type SignIn } from '../../shared/model/access.ts';
import type { Web } from '../api/context.ts';
import { HttpError } from '../api/http-error.ts';
import { digest } from '../api/make-once.ts';
import { tokenUses } from './tokens.ts';

const SIGN_IN_MS = 30 * 86_400_000;
/** A token's last use is recorded at most this often by each instance. */
const USE_LAG_MS = 60_000;
/** Beyond this many sign-outs of one token, its oldest sign-ins all end, so that the access list stays small. */
const MOST_SIGN_OUTS = 50;
/** After a few wrong tokens, each further one waits longer for its answer, until there has been a quiet spell. */
const WRONG_TOKENS = { free: 5, stepMs: 100, longestMs: 2000, quietMs: 60_000 };

export interface Identity {
  caller: Caller;
  credential: Credential;
}

/** Who made a request that `guardApi` or the pages' guard has admitted. */
export const identityOf = (response: Response): Identity => response.locals.identity;

/** Any address on this site. Browsers read `//` and `/\` as another host, and drop tabs and line ends before they do. */
const returnAddress = (target: unknown): string =>
  typeof target === 'string' && /^\/(?![/\\])\P{Cc}*$/u.test(target) ? target : '/';

/** Finds out who makes a request. With no `SMELT_TOKEN` it admits nobody. */
export class Authenticator {
  /** Browsers share cookies between the ports of a host, so each store has its own name for it. */
  readonly #cookieName: string;
  /** A new `SMELT_TOKEN` signs every browser out. */
  readonly #cookieKey: string;
  readonly #usedAt = new Map<string, number>();
  #wrongTokens = { count: 0, at: 0 };

  constructor(private readonly web: Web) {
    this.#cookieName = `smelt-${createHash('sha256').update(web.signingKey).digest('hex').slice(0, 8)}`;
    this.#cookieKey = `${web.signingKey} ${web.settings.token}`;
  }

  async identify(request: Request): Promise<Identity | undefined> {
    if (!this.web.settings.token) return undefined;
    const bearer = /^Bearer +(.+)$/i.exec(request.get('Authorization') ?? '')?.[1];
    const pass = parseCookies(request.get('Cookie') ?? '')[this.#cookieName] ?? '';
    const credential = bearer ? await this.#checkToken(bearer) : readPass(this.#cookieKey, pass, Date.now());
    const caller = credential && (await this.web.accessCache.identify(credential));
    if (!caller) return undefined;
    this.#noteUse(caller);
    return { caller, credential };
  }

  readonly guardApi: RequestHandler = async (request, response, next) => {
    response.set('Cache-Control', 'no-store');
    response.locals.identity = await this.identify(request);
    if (response.locals.identity) return next();
    response.set('WWW-Authenticate', 'Bearer');
    if (!this.web.settings.token) {
      const message = 'Smelt is locked, because web has no SMELT_TOKEN. Its start page shows the line that sets one.';
      throw new HttpError(401, 'locked', message);
    }
    const cause = request.get('Authorization')
      ? 'That is not the token, or it has expired or been revoked'
      : 'This needs the token';
    throw new HttpError(401, 'unauthorized', `${cause}. Send it in the header Authorization: Bearer TOKEN.`);
  };

  /**
   * Signing in and out. The link `/#token=TOKEN` fills in the form. A wrong token passes on, to the page that asks for
   * the right one. Only a sandbox also takes `/?token=TOKEN`, because Cloud Foundry's router writes each query to its log.
   * Signing in writes nothing, so an admin can still get in to delete jobs when the store is full.
   */
  routes(): Router {
    const admit = (request: Request, response: Response, { token }: Credential, target: string): void => {
      const signIn = { id: randomUUID(), expiresAt: Date.now() + SIGN_IN_MS };
      const pass = issuePass(this.#cookieKey, { token, signIn }, signIn.expiresAt);
      const options = { httpOnly: true, sameSite: 'lax', secure: request.secure, maxAge: SIGN_IN_MS } as const;
      response.cookie(this.#cookieName, pass, options).set('Cache-Control', 'no-store').redirect(303, target);
    };
    return Router()
      .get('/', async (request, response, next) => {
        if (!this.web.instance.sandbox || !request.query.token) return next();
        // A token pasted into a link unescaped keeps its plus signs, which a query would read as spaces.
        const given = String(request.query.token);
        const credential = await this.#checkToken(given, given.replaceAll(' ', '+'));
        if (credential) admit(request, response, credential, '/');
        else next();
      })
      .post('/sign-in', express.urlencoded(), async (request, response, next) => {
        const { token = '', next: target } = request.body ?? {};
        const credential = await this.#checkToken(String(token).trim());
        if (credential) admit(request, response, credential, returnAddress(target));
        else next();
      })
      .post('/sign-out', async (request, response) => {
        const { token, signIn } = (await this.identify(request))?.credential ?? {};
        if (token && signIn) await this.#endSignIn(token, signIn);
        response.clearCookie(this.#cookieName).redirect(303, '/');
      });
  }

  /** Only wrong tokens are kept waiting, so whoever guesses cannot lock anyone out. */
  async #checkToken(...spellings: string[]): Promise<Credential | undefined> {
    const { settings, accessCache } = this.web;
    const secret = settings.token;
    if (!secret) return undefined;
    if (spellings.some((given) => isSameSecret(given, secret))) return { token: ADMIN.id };
    const hashes = spellings.map(digest);
    const caller = await accessCache.find((list) => {
      const named = list.tokens.find(({ hash }) => hashes.includes(hash));
      return named && callerOf(list, { token: named.id });
    });
    if (caller) return { token: caller.id };

    const { free, stepMs, longestMs, quietMs } = WRONG_TOKENS;
    const count = Date.now() - this.#wrongTokens.at > quietMs ? 1 : this.#wrongTokens.count + 1;
    this.#wrongTokens = { count, at: Date.now() };
    if (count === free + 1) this.web.log.warn('Wrong tokens keep coming, so their answers are now delayed');
    if (count > free) await sleep(Math.min(longestMs, (count - free) * stepMs));
    return undefined;
  }

  #endSignIn(token: string, signIn: SignIn): Promise<void> {
    return this.web.accessCache.change((list) => {
      const earlier = list.signOuts[token] ?? { through: 0, ended: [] };
      const ended = [...earlier.ended, signIn]
        .filter(({ expiresAt }) => expiresAt > Date.now())
        .sort((a, b) => b.expiresAt - a.expiresAt);
      const through = Math.max(earlier.through, ended[MOST_SIGN_OUTS]?.expiresAt ?? 0);
      return { ...list, signOuts: { ...list.signOuts, [token]: { through, ended: ended.slice(0, MOST_SIGN_OUTS) } } };
    });
  }

  /** No request waits for this write. */
  #noteUse({ id, name }: Caller): void {
    const usedAt = Date.now();
    if (id === ADMIN.id || usedAt - (this.#usedAt.get(id) ?? 0) < USE_LAG_MS) return;
    this.#usedAt.set(id, usedAt);
    this.web.store.records
      .put(tokenUses, id, { usedAt })
      .catch((error: Error) => this.web.log.warn({ by: name }, `A token's use was not recorded. ${error.message}`));
  }
}
