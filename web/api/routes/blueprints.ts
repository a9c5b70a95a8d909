import { NAME } from '../../../shared/blueprints/verify.ts';
import { published, useAsset } from '../../../shared/jobs/assets.ts';
import { quote } from '../../../shared/platform/validation/problems.ts';
import { bytesOf, declaredBytes } from '../../input/body.ts';
import { checkShipped, HASH, listBlueprints, publish, shippedSchema, storeAsset } from '../blueprints.ts';
import { HttpError } from '../http-error.ts';
import { type Call, type Route, readJson, route } from '../route.ts';

const list = route({
  method: 'get',
  path: '/blueprints',
  access: 'viewer',
  summary: 'Lists the built-in and published blueprints.',
  answers: { 200: '{blueprints: [{name, origin, descriptor}]}' },
  handle: async ({ web, response }) => response.json({ blueprints: await listBlueprints(web.store) }),
});

const put = route({
  method: 'put',
  path: '/blueprints/:name',
  access: 'admin',
  summary: 'Publishes a blueprint whose assets are stored, in place of any of that name.',
  body: shippedSchema,
  answers: { 200: '{name, origin, descriptor}' },
  async handle({ web, caller, request, response }) {
    const shipped = await checkShipped(await readJson(request, shippedSchema));
    const listing = await publish(web.store, request.params.name, shipped);
    web.log.info({ by: caller.name, blueprint: listing.name }, 'Published a blueprint');
    response.json(listing);
  },
});

const withdraw = route({
  method: 'delete',
  path: '/blueprints/:name',
  access: 'admin',
  summary: 'Withdraws a published blueprint. Its jobs go on.',
  answers: { 204: 'It is withdrawn.' },
  async handle({ web, caller, request, response }) {
    const { name } = request.params;
    if (!NAME.test(name) || !(await web.store.records.remove(published, name))) {
      const message = `No blueprint is published as ${quote(name)}. GET /api/blueprints lists those that are.`;
      throw new HttpError(404, 'unknown-blueprint', message);
    }
    web.log.info({ by: caller.name, blueprint: name }, 'Withdrew a blueprint');
    response.status(204).end();
  },
});

function hashOf({ request }: Call): string {
  if (HASH.test(request.params.hash)) return request.params.hash;
  throw new HttpError(400, 'wrong-hash', "An asset's name is the SHA-256 of its bytes, as 64 lower-case hex digits.");
}

const hasAsset = route({
  method: 'head',
  path: '/assets/:hash',
  access: 'admin',
  summary: 'Says whether bytes with this SHA-256 are stored.',
  answers: { 200: 'They are.', 404: 'They are not.' },
  async handle(call) {
    call.response.status((await useAsset(call.web.store, hashOf(call), Date.now())) ? 200 : 404).end();
  },
});

const putAsset = route({
  method: 'put',
  path: '/assets/:hash',
  access: 'admin',
  summary: "Stores a blueprint's code, a side file or a shipped blueprint under its SHA-256.",
  body: ['*/*'],
  answers: { 201: '{hash}' },
  async handle(call) {
    const { web, request, response } = call;
    const hash = hashOf(call);
    await storeAsset(web.store, hash, bytesOf(request), declaredBytes(request));
    response.status(201).json({ hash });
  },
});

export const blueprintRoutes: Route[] = [list, put, withdraw, hasAsset, putAsset];
