import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { CommandError } from '../errors.ts';

export const LOOPBACK = '127.0.0.1';
const DEFAULT_PORT = 8080;

/** Resolves to the port. Port 0 is any free one. */
export async function listen(server: Server, port: number): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

/** A port that was free a moment ago. */
export async function freePort(wanted = 0): Promise<number> {
  const server = createServer((socket) => socket.destroy());
  const port = await listen(server, wanted);
  await once(server.close(), 'close');
  return port;
}

/** Tries `take` on the port that the user named, or else on the default port and those after it. */
export async function takePort(named: number | undefined, take: (port: number) => Promise<number>): Promise<number> {
  for (let port = named ?? DEFAULT_PORT; ; port++) {
    try {
      return await take(port);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'EADDRINUSE' && named === undefined) continue;
      const cause = code === 'EADDRINUSE' ? 'is already in use' : `cannot be opened (${code})`;
      throw new CommandError(`Port ${port} ${cause}. Name another with --port, or leave it out to get a free one.`);
    }
  }
}
