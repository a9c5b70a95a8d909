import { once } from 'node:events';
import { type IncomingHttpHeaders, type IncomingMessage, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import aws4 from 'aws4';
import type { S3Binding } from '../../platform/binding.ts';
import { free } from '../../platform/free.ts';
import { explain, isPassing, Refusal } from './errors.ts';
import { parseXml, type XmlElement } from './xml.ts';

export interface S3Request {
  method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  /** Left out for a request about the bucket itself. */
  key?: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  body?: Uint8Array | string;
}

interface ClientOptions {
  /** The server has answered before, so that silence is worth waiting out. */
  isKnown?: boolean;
  /** Breaks off every request. */
  signal?: AbortSignal;
}

/** One version of an object. */
export interface ObjectVersion {
  key: string;
  size: number;
  etag: string;
}

/** How long a request is tried again while the server is throttling or failing. */
const PATIENCE_MS = 30_000;
/** A server that has never answered is more likely misnamed than down, so it gets only a few tries. */
const TRIES_UNANSWERED = 3;
const SILENCE_MS = 15_000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 3000;
const REGION = /^[\w-]+$/;

/** Signing needs the characters escaped that `encodeURIComponent` leaves alone. */
const encode = (part: string): string =>
  encodeURIComponent(part).replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);

/**
 * Requests to one bucket, with only the credentials that it is given. Each is repeated through throttling and broken
 * connections, and fails with an `S3Error`. It uses node:http because `fetch` would resolve the `..` in a key.
 */
export class S3Client {
  /** Amazon's servers name the right one when they refuse a request for another. */
  region: string;
  #hasAnswered: boolean;

  readonly #signal?: AbortSignal;

  constructor(
    private readonly binding: S3Binding,
    { isKnown = false, signal }: ClientOptions = {},
  ) {
    this.#signal = signal;
    this.region = binding.region ?? 'us-east-1';
    this.#hasAnswered = isKnown;
  }

  /** `read` takes a successful answer. It is called again if that breaks off, so it must be safe to repeat. */
  async send<Result>(request: S3Request, read: (response: IncomingMessage) => Promise<Result>): Promise<Result> {
    const deadline = performance.now() + PATIENCE_MS;
    for (let tries = 1; ; tries++) {
      try {
        return await read(await this.#ask(request));
      } catch (error) {
        const region = error instanceof Refusal ? error.region : undefined;
        if (region && region !== this.region && REGION.test(region) && tries < TRIES_UNANSWERED) {
          this.region = region;
          continue;
        }
        const hasTime = performance.now() < deadline && (this.#hasAnswered || tries < TRIES_UNANSWERED);
        if (!hasTime || !isPassing(error)) throw explain(error, this.binding, request);
      }
      // The pause is random, so that workers which were throttled together do not come back together.
      await sleep(Math.min(FIRST_PAUSE_MS * 2 ** tries, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2));
    }
  }

  /** For a request whose answer has nothing in its body. */
  call(request: S3Request): Promise<IncomingHttpHeaders> {
    return this.send(request, (response) => text(response).then(() => response.headers));
  }

  /** For a request that is answered with the XML element `root`. */
  xml(request: S3Request, root: string): Promise<XmlElement> {
    return this.send(request, async (response) => {
      const answer = parseXml(await text(response));
      // A slow request gets its status early, and may still end in an error.
      if (answer.name === 'Error') throw new Refusal(500, answer.text('Code'));
      if (answer.name !== root) throw new Refusal(200, 'an answer that is not S3');
      return answer;
    });
  }

  /** The objects whose keys start with `prefix`, a page at a time. With a delimiter, deeper keys are folded into `folders`. */
  async *list(prefix: string, delimiter?: string): AsyncGenerator<{ objects: ObjectVersion[]; folders: string[] }> {
    let token: string | undefined;
    do {
      // XML cannot hold every character that a key can, so keys are asked for in URL encoding.
      const query = { 'list-type': '2', 'encoding-type': 'url', prefix, delimiter, 'continuation-token': token };
      const page = await this.xml({ method: 'GET', query }, 'ListBucketResult');
      const isEncoded = page.text('EncodingType') === 'url';
      const decode = (key: string): string => (isEncoded ? decodeURIComponent(key.replaceAll('+', ' ')) : key);
      yield {
        objects: page
          .all('Contents')
          .map((item) => ({ key: decode(item.text('Key')), size: Number(item.text('Size')), etag: item.text('ETag') })),
        folders: page.all('CommonPrefixes').map((item) => decode(item.text('Prefix'))),
      };
      token = page.text('IsTruncated') === 'true' ? page.text('NextContinuationToken') : undefined;
    } while (token);
  }

  #address(key: string): { origin: URL; path: string } {
    const { endpoint, bucket } = this.binding;
    const path = `/${key.split('/').map(encode).join('/')}`;
    if (!REGION.test(this.region)) throw new Refusal(0, 'its region is not valid');
    // Amazon's certificates do not cover a host name with more dots in it.
    if (!endpoint && /^[a-z\d-]+$/.test(bucket)) {
      return { origin: new URL(`https://${bucket}.s3.${this.region}.amazonaws.com`), path };
    }
    const written = endpoint ?? `s3.${this.region}.amazonaws.com`;
    const origin = URL.parse(written.includes('://') ? written : `https://${written}`);
    if (!origin || !/^https?:$/.test(origin.protocol)) throw new Refusal(0, 'its endpoint is not an HTTP address');
    return { origin, path: `${origin.pathname.replace(/\/$/, '')}/${encode(bucket)}${path}` };
  }

  async #ask({ method, key = '', query = {}, headers, body }: S3Request): Promise<IncomingMessage> {
    const { origin, path } = this.#address(key);
    const search = Object.entries(query).flatMap(([name, value]) =>
      value === undefined ? [] : [`${name}=${encode(value)}`],
    );
    const options = {
      method,
      host: origin.host,
      path: search.length > 0 ? `${path}?${search.join('&')}` : path,
      headers: { ...headers, ...(body !== undefined && { 'Content-Length': Buffer.byteLength(body) }) },
    };
    const { accessKeyId, secretAccessKey, sessionToken } = this.binding;
    const signed =
      accessKeyId && secretAccessKey
        ? aws4.sign(
            { ...options, body: body as Buffer, service: 's3', region: this.region },
            { accessKeyId, secretAccessKey, sessionToken },
          )
        : options;
    const asked = (origin.protocol === 'https:' ? requestHttps : requestHttp)(origin.origin, {
      method,
      path: signed.path,
      headers: signed.headers,
      timeout: SILENCE_MS,
      signal: this.#signal,
    });
    asked.on('timeout', () => asked.destroy(Object.assign(new Error(), { code: 'ETIMEDOUT' }))).on('error', () => {});
    const [response]: IncomingMessage[] = await once(asked.end(body), 'response');
    this.#hasAnswered = true;
    const status = Number(response.statusCode);
    if (status < 300) return response;
    const code = parseXml(await text(response)).text('Code');
    throw new Refusal(status, code, response.headers['x-amz-bucket-region'] as string | undefined);
  }
}

/** Copies an answer's body to the start of `into`, and gives its whole length, which may be more than was copied. */
export async function readBody(response: IncomingMessage, into: Uint8Array): Promise<number> {
  let length = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if (length < into.length) chunk.copy(into, length);
    length += chunk.length;
    if (chunk.length === chunk.buffer.byteLength) free(chunk);
  }
  return length;
}
