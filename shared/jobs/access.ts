import { type AccessList, ADMIN, accessLists, type Caller, type Credential } from '../model/access.ts';
import type { Job } from '../model/job.ts';
import type { Store } from '../store/store.ts';

const ONLY = 'current';
const EMPTY: AccessList = { tokens: [], signOuts: {} };
/** A copy this old is renewed in the background, and one that is stale is not used. So a revocation takes 3 s at most. */
const RENEW_MS = 1000;
const STALE_MS = 3000;
/** How often an open socket or a long request has its credential checked again. */
export const RECHECK_MS = 1000;

/** What decides who may see a job. */
type Owned = { owner?: { id: string }; shared?: boolean };

export const mayManage = (caller: Caller, job: Owned): boolean =>
  caller.role === 'admin' || job.owner?.id === caller.id;

export const mayRead = (caller: Caller, job: Owned): boolean => job.shared === true || mayManage(caller, job);

export const ownerName = (job: Job): string => (job.owner ?? ADMIN).name;

/** Whom a credential stands for, unless its token is revoked or expired, or its sign-in has ended. */
export function callerOf(list: AccessList, { token, signIn, generation }: Credential): Caller | undefined {
  const { tokens, signOuts } = list;
  if (generation && generation !== list.generation) return undefined;
  const now = Date.now();
  const { through = 0, ended = [] } = signOuts[token] ?? {};
  if (signIn && (signIn.expiresAt <= Math.max(now, through) || ended.some(({ id }) => id === signIn.id))) {
    return undefined;
  }
  return token === ADMIN.id ? ADMIN : tokens.find(({ id, expiresAt = Infinity }) => id === token && expiresAt > now);
}

/** An instance's copy of the access list. It reads the store about once a second while in use, and never when idle. */
export class AccessCache {
  #list = EMPTY;
  #readAt = Number.NEGATIVE_INFINITY;
  #reading?: Promise<void>;

  constructor(private readonly store: Store) {}

  /** Looks for something in the list. A miss is tried again on a new copy, so that a new token works at once. */
  async find<Found>(search: (list: AccessList) => Found | undefined): Promise<Found | undefined> {
    const ageMs = performance.now() - this.#readAt;
    // If this read fails the copy goes stale, and the call that finds it so reports the failure.
    if (ageMs > RENEW_MS && ageMs < STALE_MS) this.#read().catch(() => {});
    return (ageMs < STALE_MS ? search(this.#list) : undefined) ?? search(await this.latest());
  }

  /** The holder of `SMELT_TOKEN` needs no list unless signed in with a browser, and so can call while the store is down. */
  async identify(credential: Credential): Promise<Caller | undefined> {
    if (credential.token === ADMIN.id && !credential.signIn && !credential.generation) return ADMIN;
    return this.find((list) => callerOf(list, credential));
  }

  /** A copy that was read after this call. Calls that come together share one read. */
  async latest(): Promise<AccessList> {
    await this.#reading;
    await this.#read();
    return this.#list;
  }

  /** Rewrites the list by compare-and-swap. `change` may be called again, and may throw to leave the list alone. */
  async change(change: (list: AccessList) => AccessList): Promise<void> {
    const { records } = this.store;
    for (;;) {
      const stored = await records.get(accessLists, ONLY);
      if (await records.swap(accessLists, ONLY, stored?.version, change(stored?.value ?? EMPTY))) break;
    }
    await this.latest();
  }

  #read(): Promise<void> {
    const startedAt = performance.now();
    this.#reading ??= this.store.records
      .get(accessLists, ONLY)
      .then((stored) => {
        this.#list = stored?.value ?? EMPTY;
        this.#readAt = startedAt;
      })
      .finally(() => {
        this.#reading = undefined;
      });
    return this.#reading;
  }
}
