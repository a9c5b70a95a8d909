import { dirname, resolve } from 'node:path';
import { CommandError } from '../errors.ts';
import { checkManifest, keysOf, type ManifestProblem, webProcess } from './check.ts';
import { type Field, readFields } from './fields.ts';
import { megabytes } from './keys.ts';

export interface HealthCheck {
  type: 'port' | 'process' | 'http';
  endpoint: string;
  /** For the first check to pass. */
  startMs: number;
  probeMs: number;
  intervalMs: number;
}

/** One app of a manifest, with Cloud Foundry's defaults filled in. */
export interface AppSpec {
  name: string;
  path: string;
  command: string;
  instances: number;
  memoryMb: number;
  diskMb: number;
  env: Record<string, string>;
  services: string[];
  /** The credentials of each connection in a sandbox's settings, by name. */
  connections?: Record<string, unknown>;
  routed: boolean;
  health: HealthCheck;
}

export interface Manifest {
  apps: AppSpec[];
  /** Lines to show, each starting with `file:line`. */
  warnings: string[];
}

/** Reads and checks a manifest. If Cloud Foundry would reject it, the error lists every problem. */
export function readManifest(file: string): Manifest {
  const { root, errors } = readFields(file, '1.1');
  const problems: ManifestProblem[] = errors.map((each) => ({ ...each, severity: 'error' }));
  if (root && errors.length === 0) problems.push(...checkManifest(root, dirname(file)));
  const sorted = problems.sort((a, b) => a.line - b.line);
  // Several apps may merge one faulty block.
  const lines = [...new Set(sorted.map(({ line, severity, message }) => `${file}:${line}: ${severity}: ${message}.`))];
  if (problems.some(({ severity }) => severity === 'error')) {
    throw new CommandError([...lines, `Cloud Foundry would reject ${file}. Correct the errors above.`].join('\n'));
  }
  const apps = root?.entries?.get('applications')?.items ?? [];
  return { apps: apps.map((app) => specOf(app, dirname(file))), warnings: lines };
}

function specOf(field: Field, folder: string): AppSpec {
  const app = keysOf(field);
  const main = webProcess(app);
  const setting = <Value>(key: string, fallback: Value): Value => (main.get(key)?.value as Value) ?? fallback;
  const type = setting<HealthCheck['type'] | 'none'>('health-check-type', 'port');
  const path = app.get('path')?.value;
  return {
    name: String(app.get('name')?.value),
    path: path ? resolve(folder, String(path)) : process.cwd(),
    command: setting('command', 'npm start'),
    instances: setting('instances', 1),
    memoryMb: megabytes(main.get('memory')?.value) ?? 1024,
    diskMb: megabytes(main.get('disk-quota')?.value) ?? 1024,
    env: Object.fromEntries([...(app.get('env')?.entries ?? [])].map(([name, { value }]) => [name, `${value ?? ''}`])),
    services: (app.get('services')?.items ?? []).map(({ value, entries }) =>
      String(entries?.get('name')?.value ?? value),
    ),
    routed: !app.get('no-route')?.value,
    health: {
      type: type === 'none' ? 'process' : type,
      endpoint: setting('health-check-http-endpoint', '/'),
      startMs: setting('timeout', 60) * 1000,
      probeMs: setting('health-check-invocation-timeout', 1) * 1000,
      intervalMs: setting('health-check-interval', 30) * 1000,
    },
  };
}
