import { createToken, listTokens, revokeToken, TOKEN_OPTIONS } from '../../access/tokens.ts';
import { type Route, route } from '../route.ts';

const create = route({
  id: 'createToken',
  method: 'post',
  path: '/tokens',
  access: 'admin',
  summary: 'Makes a named token.',
  query: TOKEN_OPTIONS,
  gives: ['NewToken'],
  answers: {
    201: '{token, name, role, createdAt, expiresAt?, maxJobs?, maxBytes?, connections?}. The token is never shown again.',
  },
  handle: async ({ web, caller, query, response }) => response.status(201).json(await createToken(web, caller, query)),
});

const list = route({
  id: 'listTokens',
  method: 'get',
  path: '/tokens',
  access: 'admin',
  summary: 'Lists the named tokens.',
  gives: ['TokenList'],
  answers: { 200: '{tokens: [{name, role, createdAt, expiresAt?, maxJobs?, maxBytes?, connections?, lastUsedAt?}]}' },
  handle: async ({ web, response }) => response.json({ tokens: await listTokens(web) }),
});

const revoke = route({
  id: 'revokeToken',
  method: 'delete',
  path: '/tokens/:name',
  access: 'admin',
  summary: 'Revokes a token, and ends its sign-ins and sockets. Its jobs go on.',
  answers: { 204: 'It is revoked.' },
  async handle({ web, caller, request, response }) {
    await revokeToken(web, caller, request.params.name);
    response.status(204).end();
  },
});

export const tokenRoutes: Route[] = [create, list, revoke];
