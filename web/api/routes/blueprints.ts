import { useAsset } from '../../../shared/jobs/assets.ts';
import { quote } from '../../../shared/platform/validation/problems.ts';
import { bytesOf, declaredBytes } from '../../input/body.ts';
import {
  checkShipped,
  findNamed,
  HASH,
  listBlueprints,
  listingOf,
  publish,
  shippedSchema,
  storeAsset,
} from '../blueprints.ts';
import { HttpError } from '../http-error.ts';
import { versionsOf, withdraw } from '../publishing.ts';
import { type Call, type Route, readJson, route } from '../route.ts';

const list = route({
  id: 'listBlueprints',
  method: 'get',
  path: '/blueprints',
  access: 'viewer',
  summary: 'Lists the built-in and published blueprints.',
  gives: ['BlueprintList'],
  answers: { 200: '{blueprints: [{name, origin, descriptor}]}' },
  handle: async ({ web, response }) => response.json({ blueprints: await listBlueprints(web.store) }),
});

const get = route({
  id: 'getBlueprint',
  method: 'get',
  path: '/blueprints/:name',
  access: 'viewer',
  summary: 'Gives a built-in, the latest version of a published name, or NAME@VERSION.',
  gives: ['BlueprintDetails'],
  answers: { 200: '{name, origin, descriptor, version?, publishedAt?, versions}' },
  async handle({ web: { store }, request, response }) {
    const listing = listingOf(await findNamed(store, request.params.name, 404));
    response.json({ ...listing, versions: await versionsOf(store, listing.name) });
  },
});

const put = route({
  id: 'publishBlueprint',
  method: 'put',
  path: '/blueprints/:name',
  access: 'admin',
  summary: 'Publishes a blueprint whose assets are stored, as the next version of that name.',
  body: shippedSchema,
  gives: ['BlueprintListing'],
  answers: { 200: '{name, origin, descriptor, version, publishedAt}' },
  async handle({ web, caller, request, response }) {
    const shipped = await checkShipped(await readJson(request, shippedSchema));
    const listing = await publish(web.store, request.params.name, shipped);
    web.log.info({ by: caller.name, blueprint: listing.name, version: listing.version }, 'Published a blueprint');
    response.json(listing);
  },
});

const remove = route({
  id: 'withdrawBlueprint',
  method: 'delete',
  path: '/blueprints/:name',
  access: 'admin',
  summary: 'Withdraws a published name, or one earlier version as NAME@VERSION. Its jobs go on.',
  answers: { 204: 'It is withdrawn.' },
  async handle({ web, caller, request, response }) {
    const { name } = request.params;
    if (!(await withdraw(web.store, name))) {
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
  id: 'hasAsset',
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
  id: 'putAsset',
  method: 'put',
  path: '/assets/:hash',
  access: 'admin',
  summary: "Stores a blueprint's code, a side file or a shipped blueprint under its SHA-256.",
  body: ['*/*'],
  gives: ['StoredAsset'],
  answers: { 201: '{hash}' },
  async handle(call) {
    const { web, request, response } = call;
    const hash = hashOf(call);
    await storeAsset(web.store, hash, bytesOf(request), declaredBytes(request));
    response.status(201).json({ hash });
  },
});

export const blueprintRoutes: Route[] = [list, get, put, remove, hasAsset, putAsset];
