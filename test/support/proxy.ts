import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { onTestFinished } from 'vitest';

/** A faulty network in front of a test's MongoDB server. With `tls`, it is the server's TLS end too. `alter` may change each reply in place. */
export async function startProxy(uri, { port = 0, tls = undefined, alter = (_reply: Buffer) => {} } = {}) {
  const target = new URL(uri);
  const sockets = new Set();
  let doomed: { text: string; meanwhile: () => Promise<void> } | undefined;
  let withheld: string | undefined;
  const relay = (client) => {
    const server = connect(Number(target.port), target.hostname);
    let meanwhile: (() => Promise<void>) | undefined;
    client.on('data', (request) => {
      if (doomed && request.includes(doomed.text)) [meanwhile, doomed] = [doomed.meanwhile, undefined];
      if (!(withheld && request.includes(withheld))) server.write(request);
    });
    server.on('data', alter);
    server.on('data', (reply) => (meanwhile ? meanwhile().then(() => client.destroy()) : client.write(reply)));
    client.on('error', () => {}).on('close', () => server.destroy());
    server.on('error', () => {}).on('close', () => client.destroy());
    sockets.add(client);
  };
  const proxy = (tls ? createTlsServer(tls, relay) : createServer(relay)).listen(port, '127.0.0.1');
  await once(proxy, 'listening');
  const cut = () => {
    for (const socket of sockets) socket.destroy();
    sockets.clear();
  };
  onTestFinished(() => {
    proxy.close();
    cut();
  });
  const proxied = new URL(uri);
  proxied.host = `127.0.0.1:${proxy.address().port}`;
  proxied.searchParams.set('directConnection', 'true');
  return {
    uri: proxied.href,
    cut,
    /** Requests that hold `text` never reach the server, and so keep their connections busy. */
    withhold(text) {
      withheld = text;
    },
    /** The next request that holds `text` is carried out. Then `meanwhile` runs, and the connection breaks. */
    loseReplyTo(text, meanwhile = async () => {}) {
      doomed = { text, meanwhile };
    },
  };
}
