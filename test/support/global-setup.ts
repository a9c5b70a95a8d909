import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

/** Test files run in other processes, so they ask here for the shared `mongod`, or at `/s3` for the S3 server. A run that needs none starts none. */
export default async function setUp(): Promise<() => Promise<void>> {
  const servers: Record<string, Promise<{ uri: string; stop(): Promise<void> }>> = {};
  const starter = createServer(({ url }, response) => {
    servers[url] ??=
      url === '/s3'
        ? import('./s3.ts').then(({ startS3Server }) => startS3Server())
        : import('./mongod.ts').then(({ MongoServer }) => MongoServer.start());
    servers[url].then(
      ({ uri }) => response.end(uri),
      (error: Error) => response.writeHead(500).end(error.message),
    );
  }).listen(0, '127.0.0.1');
  await once(starter, 'listening');
  process.env.SMELT_TEST_MONGOD_STARTER = `http://127.0.0.1:${(starter.address() as AddressInfo).port}`;
  return async () => {
    starter.close().closeAllConnections();
    for (const starting of Object.values(servers)) await (await starting.catch(() => undefined))?.stop();
  };
}
