import { createHmac, hash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Credential } from '../model/access.ts';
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
  timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', secret, 'buffer'));

/** A proof, good until `expiresAt`, that the holder of `key` has checked this credential. */
export function issuePass(key: string, credential: Credential, expiresAt: number): string {
  const text = `${expiresAt}.${Buffer.from(JSON.stringify(credential)).toString('base64url')}`;
  return `${text}.${sign(key, text)}`;
}

/** The credential of a pass that is genuine and has not expired. Its token may have been revoked since. */
export function readPass(key: string, pass: string, now: number): Credential | undefined {
  const [expiresAt, credential, signature = ''] = pass.split('.');
  const valid = Number(expiresAt) > now && isSameSecret(signature, sign(key, `${expiresAt}.${credential}`));
  return valid ? JSON.parse(Buffer.from(credential, 'base64url').toString()) : undefined;
}

export const issueTicket = (key: string, credential: Credential, now: number): string =>
  issuePass(key, credential, now + TICKET_MS);

export const publishNotifierRoute = ({ records }: Store, route: string): Promise<void> =>
  records.put(notifierRoutes, ONLY, { route });

export async function readNotifierRoute({ records }: Store): Promise<string | undefined> {
  return (await records.get(notifierRoutes, ONLY))?.value.route;
}

/** The path that socket.io is served under. The router does not strip a route's own path. */
export const socketPath = (route: string): string =>
  `${new URL(`http://${route}`).pathname.replace(/\/(socket\.io\/?)?$/, '')}/socket.io`;
