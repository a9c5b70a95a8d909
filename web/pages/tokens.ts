import type { Caller } from '../../shared/model/access.ts';
import { TOKEN_ROLES } from '../../shared/model/access.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { createToken, listTokens, TOKEN_OPTIONS } from '../access/tokens.ts';
import type { Web } from '../api/context.ts';
import { HttpError } from '../api/http-error.ts';
import { parseQuery } from '../api/route.ts';

export async function tokensPage(web: Web): Promise<object> {
  const tokens = (await listTokens(web)).map((token) => ({
    ...token,
    storageLimit: token.maxBytes && formatSize(token.maxBytes),
    expired: token.expiresAt !== undefined && token.expiresAt <= Date.now(),
  }));
  return { tokens, roles: TOKEN_ROLES };
}

/** The page after its form is sent: with the new token, or with the refusal and what was typed. */
export async function newTokenPage(web: Web, caller: Caller, form: Record<string, string> = {}): Promise<object> {
  const given = new URLSearchParams(Object.entries(form).filter(([, value]) => value !== ''));
  try {
    const made = await createToken(web, caller, parseQuery({ query: TOKEN_OPTIONS }, given));
    return { ...(await tokensPage(web)), made };
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
    return { ...(await tokensPage(web)), problem: error.message, form };
  }
}
