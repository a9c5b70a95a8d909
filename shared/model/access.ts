import type { Collection } from '../store/store.ts';

/** Each role may do all that the ones before it may. */
export const TOKEN_ROLES = ['viewer', 'runner', 'admin'] as const;

export type TokenRole = (typeof TOKEN_ROLES)[number];

/** The holder of a token. Ids are never reused, so a new token does not inherit the jobs of an old one of its name. */
export interface Caller {
  id: string;
  name: string;
  role: TokenRole;
}

/** The holder of `SMELT_TOKEN`, who also owns every job that names no owner. */
export const ADMIN: Caller = { id: 'admin', name: 'admin', role: 'admin' };

export interface NamedToken extends Caller {
  /** The SHA-256 of the secret. The secret is random and long, so a slow hash would add nothing. */
  hash: string;
  createdAt: number;
  expiresAt?: number;
  /** The most unfinished jobs that it may have. */
  maxJobs?: number;
  /** The connections that it may read and write through. An admin may use all. */
  connections?: string[];
  /** The most bytes of input and results that its jobs may hold. */
  maxBytes?: number;
}

/** A token as the API lists it. */
export type TokenListing = Omit<NamedToken, 'id' | 'hash'> & { lastUsedAt?: number };

/** One browser's sign-in. */
export interface SignIn {
  id: string;
  expiresAt: number;
}

/** What a cookie or a notifier's ticket vouches for: a token's id, and the sign-in if a browser is using it. */
export interface Credential {
  token: string;
  signIn?: SignIn;
  /** In a ticket: the `generation` under which it was issued. */
  generation?: string;
}

/** The sign-ins of one token that were ended: those listed, and any that expires no later than `through`. */
export interface SignOuts {
  through: number;
  ended: SignIn[];
}

/** All that is needed to check a credential. It is one record, so that an instance can keep a copy with one read. */
export interface AccessList {
  tokens: NamedToken[];
  /** By token id. */
  signOuts: Record<string, SignOuts>;
  /** Stands for the `SMELT_TOKEN` of the web instance that started last, so that the notifier can tell when it changes. */
  generation?: string;
}

export const accessLists: Collection<AccessList> = { name: 'access' };
