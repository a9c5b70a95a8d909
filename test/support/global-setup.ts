import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

/** Test files run in other processes, so they ask here for the shared `mongod`. A run that needs none starts none. */
export default async function setUp(): Promise<() => Promise<void>> {
  let starting: Promise<{ uri: string; stop(): Promise<void> }> | undefined;
  const starter = createServer((_request, response) => {
    starting ??= import('./mongod.ts').then(({ MongoServer }) => MongoServer.start());
    starting.then(
      ({ uri }) => response.end(uri),
      (error: Error) => response.writeHead(500).end(error.message),
    );
  }).listen(0, '127.0.0.1');
  await once(starter, 'listening');
  process.env.SMELT_TEST_MONGOD_STARTER = `http://127.0.0.1:${(starter.address() as AddressInfo).port}`;
  return async () => {
    starter.close().closeAllConnections();
    await (await starting?.catch(() => undefined))?.stop();
  };
}
