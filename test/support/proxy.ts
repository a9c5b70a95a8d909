import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer as createTlsServer, type TlsOptions } from 'node:tls';
import type { Document } from 'mongodb';
import { commandOf, splitMessages } from './wire.ts';

export interface ProxyOptions {
  port?: number;
  /** Makes the proxy the server's TLS end. */
  tls?: TlsOptions;
  /** May change each reply in place. */
  alter?(reply: Buffer): void;
}

/** Told of each request, and of the instance that made it. What it returns is called when the client gets the reply. */
export type RequestListener = (
  command: Document,
  instance: string,
  request: Buffer,
) => ((reply: Buffer) => void) | undefined;

/** These requests are answered when there is news, so the time that they take is not the server's work. */
const isLongPoll = (command: Document): boolean => 'getMore' in command || 'maxAwaitTimeMS' in command;

/** A slow or faulty network in front of a MongoDB server. Its public fields can be set at any time. */
export class MongoProxy {
  /** Reaches the same database through the proxy. */
  uri = '';
  /** Added to each round trip. Half of it passes on the way there, and half on the way back. */
  delayMs = 0;
  /** Each reply is held back until the server seems to have taken this many times as long. */
  slowdown = 1;
  onRequest?: RequestListener;
  readonly #clients = new Set<Socket>();
  readonly #silences = new Map<string, Promise<void>>();
  #stopListening = (): void => {};
  #doomed?: { text: string; meanwhile(): Promise<unknown> };
  #withheld?: string;

  static async open(uri: string, { port = 0, tls, alter }: ProxyOptions = {}): Promise<MongoProxy> {
    const proxy = new MongoProxy();
    const target = new URL(uri);
    const relay = (client: Socket): void => proxy.#relay(client, connect(Number(target.port), target.hostname), alter);
    const listener = (tls ? createTlsServer(tls, relay) : createServer(relay)).listen(port, '127.0.0.1');
    await once(listener, 'listening');
    const proxied = new URL(uri);
    proxied.host = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
    proxied.searchParams.set('directConnection', 'true');
    proxy.uri = proxied.href;
    proxy.#stopListening = () => listener.close();
    return proxy;
  }

  close(): void {
    this.#stopListening();
    this.cut();
  }

  /** Breaks every connection. New ones are accepted. */
  cut(): void {
    for (const client of this.#clients) client.destroy();
  }

  /**
   * Passes nothing to or from one instance, such as `mapper/2`, and gives it no error. The returned function ends the
   * partition. All that was held up then arrives late, as it does when a real network comes back.
   */
  silence(instance: string): () => void {
    let heal: () => void;
    this.#silences.set(instance, new Promise((resolve) => (heal = resolve)));
    return () => {
      this.#silences.delete(instance);
      heal();
    };
  }

  /** Requests that hold `text` never reach the server, and so keep their connections busy. */
  withhold(text: string): void {
    this.#withheld = text;
  }

  /** The next request that holds `text` is carried out. Then `meanwhile` runs, and the connection breaks. */
  loseReplyTo(text: string, meanwhile: () => Promise<unknown> = async () => {}): void {
    this.#doomed = { text, meanwhile };
  }

  #relay(client: Socket, server: Socket, alter: ProxyOptions['alter']): void {
    let instance: string | undefined;
    let pending: { sentAt?: number; onReply?(reply: Buffer): void; meanwhile?(): Promise<unknown> } = {};
    // Each direction carries out its steps in order.
    const direction = (): ((step: () => unknown, extraMs?: number) => void) => {
      let last: Promise<unknown> = Promise.resolve();
      return (step, extraMs = 0) => {
        const waitMs = this.delayMs / 2 + extraMs;
        const travelled = waitMs > 0 ? sleep(waitMs) : undefined;
        last = last
          .then(() => travelled)
          .then(() => this.#silences.get(instance ?? ''))
          .then(step);
      };
    };
    const [toServer, toClient] = [direction(), direction()];

    const onRequest = (request: Buffer): void => {
      // Reading a command copies any blob in it, so that is done only when somebody needs it.
      const command = instance === undefined || this.onRequest || this.slowdown > 1 ? commandOf(request) : {};
      instance ??= String(command.client?.application?.name).replace(/^smelt /, '');
      const current: typeof pending = { onReply: this.onRequest?.(command, instance, request) };
      pending = current;
      if (this.#doomed && request.includes(this.#doomed.text)) {
        [current.meanwhile, this.#doomed] = [this.#doomed.meanwhile, undefined];
      }
      if (this.#withheld && request.includes(this.#withheld)) return;
      toServer(() => {
        if (!isLongPoll(command)) current.sentAt = performance.now();
        server.write(request);
      });
    };
    const onReply = (reply: Buffer): void => {
      const { sentAt = performance.now(), onReply, meanwhile } = pending;
      pending = {};
      alter?.(reply);
      const deliver = (): void => {
        onReply?.(reply);
        client.write(reply);
      };
      const lose = (): unknown => meanwhile?.().then(() => client.destroy());
      toClient(meanwhile ? lose : deliver, (performance.now() - sentAt) * (this.slowdown - 1));
    };

    this.#clients.add(client);
    client.setNoDelay().on('data', splitMessages(onRequest));
    server.setNoDelay().on('data', splitMessages(onReply));
    client.on('error', () => {}).on('close', () => this.#clients.delete(client));
    client.on('close', () => toServer(() => server.destroySoon()));
    server.on('error', () => {}).on('close', () => toClient(() => client.destroySoon()));
  }
}
