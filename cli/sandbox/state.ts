import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { CommandError, UsageError } from '../errors.ts';
import type { InstanceInfo } from './instance.ts';
import { LOOPBACK } from './ports.ts';

/** The file by which commands find the sandbox that owns a data folder. Only its owner can read it. */
export interface SandboxState {
  pid: number;
  token: string;
  controlPort: number;
  /** Random for each start, so that a program that has since taken the port learns nothing of use. */
  controlKey: string;
}

/** What the control channel answers. */
export interface SandboxInfo {
  /** Web's route. */
  url: string;
  /** `embedded`, or the MongoDB URI with its password masked. */
  store: string;
  instances: InstanceInfo[];
}

export function dataFolder(named: string | undefined): string {
  return resolve(named || join(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'smelt'));
}

export const stateFile = (folder: string): string => join(folder, 'sandbox.json');

/** Nothing if the file is missing, or was left by a process that is gone. */
export function readState(folder: string): SandboxState | undefined {
  try {
    const state: SandboxState = JSON.parse(readFileSync(stateFile(folder), 'utf8'));
    process.kill(state.pid, 0);
    return state;
  } catch {
    return undefined;
  }
}

/** Waits for a sandbox that is still starting. Resolves to nothing if no sandbox answers on the port. */
export async function askSandbox(
  { controlPort, controlKey }: SandboxState,
  scale?: { app: string; instances: number },
): Promise<SandboxInfo | undefined> {
  const headers = { authorization: `Bearer ${controlKey}` };
  const asked = request({ host: LOOPBACK, port: controlPort, method: 'POST', headers, agent: false });
  const [response] = await once(asked.end(JSON.stringify({ scale })), 'response').catch(() => []);
  if (response?.headers.server !== 'smelt-sandbox') return void asked.destroy();
  const answer = (await json(response)) as SandboxInfo | { error: string; usage: boolean };
  if ('error' in answer) throw new (answer.usage ? UsageError : CommandError)(answer.error);
  return answer;
}

export async function findSandbox(folder: string): Promise<(SandboxState & SandboxInfo) | undefined> {
  const state = readState(folder);
  const info = state && (await askSandbox(state));
  return info && { ...state, ...info };
}
