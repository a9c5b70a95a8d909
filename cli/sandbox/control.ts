import { randomBytes, timingSafeEqual } from 'node:crypto';
import { linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { CommandError, UsageError } from '../errors.ts';
import { listen } from './ports.ts';
import { findSandbox, type SandboxInfo, type SandboxState, stateFile } from './state.ts';

export type Answer = (scale?: { app: string; instances: number }) => Promise<SandboxInfo>;

/** Makes this process the one sandbox of a data folder, and answers other commands. Returns how to give it up. */
export async function openControl(folder: string, token: string, answer: Answer): Promise<() => void> {
  const controlKey = randomBytes(24).toString('hex');
  const expected = Buffer.from(`Bearer ${controlKey}`);
  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const given = Buffer.from(request.headers.authorization ?? '');
    if (given.length !== expected.length || !timingSafeEqual(given, expected))
      return void response.writeHead(401).end();
    const body = await json(request)
      .then((asked) => answer((asked as { scale?: Parameters<Answer>[0] }).scale))
      .catch((error: Error) => ({ error: error.message, usage: error instanceof UsageError }));
    response.writeHead(200, { server: 'smelt-sandbox' }).end(JSON.stringify(body));
  };
  const server = createServer(serve).unref();
  await claim(folder, { pid: process.pid, token, controlPort: await listen(server, 0), controlKey });
  return () => {
    rmSync(stateFile(folder), { force: true });
    server.close().closeAllConnections();
  };
}

/** A link appears whole or not at all, and only one of two sandboxes that start together can make it. */
async function claim(folder: string, state: SandboxState): Promise<void> {
  const file = stateFile(folder);
  const draft = `${file}.${state.pid}`;
  writeFileSync(draft, JSON.stringify(state), { mode: 0o600 });
  try {
    for (let found = tryLink(draft, file); found !== undefined; found = tryLink(draft, file)) {
      const other = await findSandbox(folder);
      if (other) {
        throw new CommandError(
          `A sandbox is already running on ${folder}, at ${other.url} (process ${other.pid}). ` +
            'Use that one, stop it, or name another folder with --data.',
        );
      }
      if (tryLink(draft, file) === found) rmSync(file, { force: true });
    }
  } finally {
    rmSync(draft);
  }
}

/** Returns what is in the way, if anything. */
function tryLink(draft: string, file: string): string | undefined {
  try {
    linkSync(draft, file);
    return undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    const text = readFileSync(file, 'utf8');
    return text === readFileSync(draft, 'utf8') ? undefined : text;
  }
}
