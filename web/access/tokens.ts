import { randomBytes } from 'node:crypto';
import * as z from 'zod/mini';
import { ADMIN, type Caller, type NamedToken, TOKEN_ROLES, type TokenListing } from '../../shared/model/access.ts';
import { parseDuration } from '../../shared/platform/units.ts';
import { quote } from '../../shared/platform/validation/problems.ts';
import type { Collection } from '../../shared/store/store.ts';
import type { Web } from '../api/context.ts';
import { HttpError } from '../api/http-error.ts';
import { digest } from '../api/make-once.ts';
import { oneOf, option, type Parsed, parsedBy, size, text, wholeNumber } from '../api/route.ts';
import { usages } from './usage.ts';

const TOKEN_NAME = /^[a-z0-9][\w.@-]{0,63}$/i;
const NAME_RULE = 'a letter or a digit, then up to 63 letters, digits and any of _ . @ -';
/** Keeps every date of expiry within the range of `Date`. */
const LONGEST_LIFE_MS = 36_500 * 86_400_000;

/** By token id. Kept apart from the access list, which would otherwise be rewritten all day. */
export const tokenUses: Collection<{ usedAt: number }> = { name: 'uses' };

function parseLifetime(written: string): number | undefined {
  const ms = parseDuration(written);
  return ms && ms <= LONGEST_LIFE_MS ? ms : undefined;
}

export const TOKEN_OPTIONS = {
  name: option(z.string().check(z.regex(TOKEN_NAME, NAME_RULE)), 'Whom the token is for. Required.'),
  role: option(oneOf(TOKEN_ROLES), 'What it may do. Required.'),
  expires: option(parsedBy(parseLifetime, 'a duration such as 12h or 90d'), 'How long it works. By default, for ever.'),
  'max-jobs': option(wholeNumber(1), 'The most unfinished jobs that it may have.'),
  'max-bytes': option(size, 'The most input and results that its jobs may hold, such as 5G.'),
  connections: option(text, 'The connections that a runner may read and write through, with commas between them.'),
};

const listingOf = ({ id: _id, hash: _hash, ...shown }: NamedToken): TokenListing => shown;

/** The answer holds the secret, which is stored nowhere and cannot be shown again. */
export async function createToken(
  { accessCache, log, connections: bound }: Web,
  caller: Caller,
  {
    name,
    role,
    expires,
    'max-jobs': maxJobs,
    'max-bytes': maxBytes,
    connections: granted,
  }: Parsed<typeof TOKEN_OPTIONS>,
): Promise<TokenListing & { token: string }> {
  if (!name || !role) throw new HttpError(400, 'bad-option', 'A token needs a name and a role. Give both.');
  const connections = granted?.split(',').map((each) => each.trim());
  if (connections && role !== 'runner') {
    throw new HttpError(400, 'bad-option', 'Connections are granted only to a runner. An admin may use them all.');
  }
  const unknown = connections?.find((each) => !bound.has(each));
  if (unknown !== undefined) {
    const known = [...bound.keys()].join(', ') || 'none';
    throw new HttpError(400, 'bad-option', `There is no connection named ${quote(unknown)}. Web has: ${known}.`);
  }
  const token = `smelt_${randomBytes(24).toString('hex')}`;
  const createdAt = Date.now();
  const id = randomBytes(12).toString('hex');
  const expiresAt = expires && createdAt + expires;
  const made: NamedToken = {
    id,
    name,
    role,
    hash: digest(token),
    createdAt,
    expiresAt,
    maxJobs,
    maxBytes,
    connections,
  };
  await accessCache.change((list) => {
    if ([ADMIN, ...list.tokens].some((each) => each.name.toLowerCase() === name.toLowerCase())) {
      throw new HttpError(409, 'name-taken', `There is already a token named ${quote(name)}. Choose another name.`);
    }
    return { ...list, tokens: [...list.tokens, made] };
  });
  log.info({ by: caller.name, tokenName: name, role }, 'Made a token');
  return { ...listingOf(made), token };
}

/** Oldest first. Expired tokens stay until they are revoked. */
export async function listTokens({ accessCache, store }: Web): Promise<TokenListing[]> {
  const [{ tokens }, uses] = await Promise.all([accessCache.latest(), store.records.list(tokenUses)]);
  const usedAt = new Map(uses.map(({ id, value }) => [id, value.usedAt]));
  return tokens.map((token) => ({ ...listingOf(token), lastUsedAt: usedAt.get(token.id) }));
}

export async function revokeToken({ accessCache, store, log }: Web, caller: Caller, name: string): Promise<void> {
  const revoked = (await accessCache.latest()).tokens.find((token) => token.name === name);
  if (!revoked) {
    const remedy = name === ADMIN.name ? 'To replace SMELT_TOKEN, set it anew.' : 'Check the list of tokens.';
    throw new HttpError(404, 'unknown-token', `There is no token named ${quote(name)}. ${remedy}`);
  }
  await accessCache.change(({ tokens, signOuts: { [revoked.id]: _, ...signOuts }, ...rest }) => ({
    ...rest,
    tokens: tokens.filter(({ id }) => id !== revoked.id),
    signOuts,
  }));
  log.info({ by: caller.name, tokenName: name }, 'Revoked a token');
  for (const collection of [tokenUses, usages]) await store.records.remove(collection, revoked.id);
}
