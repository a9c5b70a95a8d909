import { once } from 'node:events';
import { createServer, type IncomingMessage, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import aws4 from 'aws4';
import { onTestFinished } from 'vitest';
import { S3_KEYS } from './s3.ts';

/** `throttle` answers 503 in the server's place. `cut` passes the request on, and breaks off its answer half-way. */
type Fault = 'throttle' | 'cut' | undefined;

/**
 * Stands in front of a real S3 server, and asks `faultFor` about each request. It has listings come three keys to a
 * page. Call it inside a test, whose end closes it. Returns its endpoint.
 */
export async function startS3Proxy(
  endpoint: string,
  faultFor: (request: IncomingMessage) => Fault | Promise<Fault>,
): Promise<string> {
  const server = createServer(async (asked, answer) => {
    const body = await buffer(asked);
    const fault = await faultFor(asked);
    if (fault === 'throttle') return answer.writeHead(503).end('<Error><Code>SlowDown</Code></Error>');
    const { host: _, connection: __, ...headers } = asked.headers;
    const path = asked.url.replace('list-type=2', '$&&max-keys=3');
    const options = { method: asked.method, host: new URL(endpoint).host, path, headers, body, service: 's3' };
    const signed = aws4.sign(options, S3_KEYS);
    const passed = request(endpoint, { method: asked.method, path: signed.path, headers: signed.headers });
    const [response] = await once(passed.end(body), 'response');
    const bytes = await buffer(response);
    answer.writeHead(response.statusCode, response.headers);
    if (fault !== 'cut') return answer.end(bytes);
    if (bytes.length === 0) return answer.destroy();
    answer.write(bytes.subarray(0, bytes.length >> 1), () => answer.destroy());
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
