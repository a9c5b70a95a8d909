import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Collection, Store } from '../store/store.ts';

const TICKET_MS = 60_000;
const ONLY = 'current';

const keys: Collection<{ key: string }> = { name: 'keys' };

/** Where browsers reach the notifier: a host and perhaps a path, with no scheme. */
const notifierRoutes: Collection<{ route: string }> = { name: 'routes' };

/** The deployment's secret, made by whoever asks first. */
export async function readSigningKey({ records }: Store): Promise<string> {
  for (;;) {
    const stored = await records.get(keys, ONLY);
    if (stored) return stored.value.key;
    await records.swap(keys, ONLY, undefined, { key: randomBytes(32).toString('hex') });
  }
}

const sign = (key: string, text: string): string => createHmac('sha256', key).update(text).digest('base64url');

/** Compares in constant time, so that timing does not reveal where two texts differ. */
export const isSameSecret = (given: string, secret: string): boolean =>
  timingSafeEqual(Buffer.from(sign(secret, given)), Buffer.from(sign(secret, secret)));

/** A proof that the holder of `key` admitted someone until `expiresAt`. */
export const issuePass = (key: string, expiresAt: number): string => `${expiresAt}.${sign(key, String(expiresAt))}`;

export function isValidPass(key: string, pass: string, now: number): boolean {
  const expiresAt = Number.parseInt(pass, 10);
  return expiresAt > now && isSameSecret(pass, issuePass(key, expiresAt));
}

export const issueTicket = (key: string, now: number): string => issuePass(key, now + TICKET_MS);

export const publishNotifierRoute = ({ records }: Store, route: string): Promise<void> =>
  records.put(notifierRoutes, ONLY, { route });

export async function readNotifierRoute({ records }: Store): Promise<string | undefined> {
  return (await records.get(notifierRoutes, ONLY))?.value.route;
}

/** The path that socket.io is served under. The router does not strip a route's own path. */
export const socketPath = (route: string): string =>
  `${new URL(`http://${route}`).pathname.replace(/\/(socket\.io\/?)?$/, '')}/socket.io`;
