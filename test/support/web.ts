import { createHash } from 'node:crypto';
import { type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { MongoClient } from 'mongodb';
import supertest from 'supertest';
import { onTestFinished } from 'vitest';
import { readBatch } from '../../shared/connectors/upload/input-log.ts';
import type { RoutedApp } from '../../shared/model/app.ts';
import type { Descriptor, StepDescriptor } from '../../shared/model/descriptor.ts';
import { findConnections } from '../../shared/platform/binding.ts';
import type { AppName } from '../../shared/platform/instance.ts';
import { readInstance } from '../../shared/platform/instance.ts';
import { listen } from '../../shared/platform/listen.ts';
import { createLog } from '../../shared/platform/log.ts';
import { readSettings } from '../../shared/platform/settings.ts';
import { readExtent } from '../../shared/store/extent.ts';
import type { Store } from '../../shared/store/store.ts';
import { startWeb } from '../../web/server.ts';
import { newBinding, type StoreKind, testStore } from './stores.ts';

export const TOKEN = 'a-token+for/tests';
export const BEARER = { Authorization: `Bearer ${TOKEN}` };

/** An app in this process, on a free loopback port. Its log lines go to `logged`. */
export function testApp(name: AppName, store: Store, env: NodeJS.ProcessEnv = {}): RoutedApp & { logged: string[] } {
  const logged: string[] = [];
  const log = createLog({ level: 'debug', output: { write: (line) => logged.push(line) } });
  const instance = readInstance({ SMELT_SANDBOX: '1', PORT: '0', ...env });
  const settings = readSettings({ SMELT_TOKEN: TOKEN, ...env });
  return {
    name,
    store,
    log,
    logged,
    instance,
    settings,
    connections: findConnections(env),
    listen: (server) => listen(server, instance),
  };
}

let mongo: Promise<{ uri: string }> | undefined;

/** An empty store. A file's tests take turns with one MongoDB database, since making its collections is slow. */
export async function emptyStore(kind: StoreKind) {
  if (kind === 'embedded') return testStore();
  mongo ??= newBinding(kind) as typeof mongo;
  const binding = await mongo;
  const client = new MongoClient(binding.uri);
  const collections = await client
    .db()
    .listCollections({ 'options.capped': { $ne: true } })
    .toArray();
  await Promise.all(collections.map(({ name }) => client.db().collection(name).deleteMany()));
  await client.close();
  return testStore(binding);
}

export type TestWeb = Awaited<ReturnType<typeof testWeb>>;

/** A web instance with no cluster behind it, stopped when the test ends. */
export async function testWeb(store: Store, env?: NodeJS.ProcessEnv) {
  const app = testApp('web', store, env);
  const { server, stop } = await startWeb(app, fileURLToPath(new URL('../../web', import.meta.url)));
  onTestFinished(async () => {
    server.closeAllConnections();
    if (server.listening) await stop();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    ...app,
    url,
    stop,
    api: supertest.agent(url).set(BEARER),
    stranger: supertest(url),
    /** A request whose body the test writes bit by bit. */
    begin: (method: string, path: string, headers: object = {}) => begin(url + path, method, { ...BEARER, ...headers }),
  };
}

/** Makes a named token, and gives a client that sends it. */
export async function holder(web: TestWeb, name: string, role: string, more: object = {}) {
  const { token } = (
    await web.api
      .post('/api/tokens')
      .query({ name, role, ...more })
      .expect(201)
  ).body;
  return Object.assign(supertest.agent(web.url).set('Authorization', `Bearer ${token}`), { token });
}

export function begin(url: string, method: string, headers: Record<string, string>) {
  const request: ClientRequest = httpRequest(url, { method, headers, agent: false }).on('error', () => {});
  request.flushHeaders();
  const answer = new Promise<IncomingMessage>((resolve) => request.on('response', resolve)).then(async (response) => ({
    status: response.statusCode,
    body: response.statusCode === 204 ? undefined : await json(response),
  }));
  return { request, answer };
}

/** A batch as a task would read it. */
export async function storedBatch(store: Store, job: string, number = 1) {
  const batch = await readBatch(store, job, number);
  const bytes = Buffer.concat(await Promise.all(batch.extents.map((extent) => readExtent(store.blobs, extent))));
  const texts = batch.files.map(({ name, offset }, index) => [
    name,
    bytes.toString('utf8', offset, batch.files[index + 1]?.offset),
  ]);
  return { ...batch, bytes, texts };
}

export const sha256 = (bytes: string | Buffer) => createHash('sha256').update(bytes).digest('hex');

export async function putAsset(api: TestWeb['api'], text: string) {
  await api
    .put(`/api/assets/${sha256(text)}`)
    .send(text)
    .expect(201);
  return sha256(text);
}

/** A blueprint of one step, with an input for each inlet. */
export function descriptorWith(inlets: string[], more: Partial<StepDescriptor> = {}): Descriptor {
  const step: StepDescriptor = {
    keyed: false,
    ordered: false,
    source: false,
    inlets: Object.fromEntries(inlets.map((inlet) => [inlet, 'any'])),
    outlets: { out: 'any' },
    params: {},
    mounts: {},
    ...more,
  };
  const inputs = inlets.map((port) => [
    port,
    { producers: [], consumers: [{ step: 'only', port }], grouping: 'shuffle' },
  ]);
  const result = { producers: [{ step: 'only', port: 'out' }], consumers: [], grouping: 'shuffle' };
  return { name: 'mine', steps: { only: step }, topics: { ...Object.fromEntries(inputs), result } };
}

/** Returns what to pass as `blueprint`. Web never runs the code, so it need not work. */
export async function ship(api: TestWeb['api'], descriptor: Descriptor) {
  return putAsset(api, JSON.stringify({ descriptor, code: await putAsset(api, 'throw new Error("ran")') }));
}
