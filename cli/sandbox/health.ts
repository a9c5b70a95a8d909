import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { connect } from 'node:net';
import { promisify } from 'node:util';
import type { HealthCheck } from '../manifest/manifest.ts';
import { LOOPBACK } from './ports.ts';

/** One probe of a live process. */
export async function isHealthy({ type, endpoint, probeMs }: HealthCheck, port: number): Promise<boolean> {
  if (type === 'process') return true;
  const target = { host: LOOPBACK, port, signal: AbortSignal.timeout(probeMs) };
  const probe = type === 'port' ? connect(target) : get({ ...target, path: endpoint, agent: false });
  try {
    const [response] = await once(probe, type === 'port' ? 'connect' : 'response');
    return type === 'port' || response.statusCode === 200;
  } catch {
    return false;
  } finally {
    probe.on('error', () => {}).destroy();
  }
}

/**
 * The memory that counts against a process's limit, or 0 once it is gone. On Linux that leaves out mapped files,
 * which a container reclaims before it kills anything.
 */
export async function heldBytes(pid: number): Promise<number> {
  try {
    const kilobytes =
      process.platform === 'linux'
        ? /^RssAnon:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]
        : (await promisify(execFile)('ps', ['-o', 'rss=', '-p', `${pid}`])).stdout;
    return Number(kilobytes ?? 0) * 1024;
  } catch {
    return 0;
  }
}
