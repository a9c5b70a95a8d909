import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { closest } from '../../shared/platform/validation/suggest.ts';
import type { Field } from './fields.ts';
import { APP_KEYS, megabytes, PROCESS_KEYS, REPLACED_KEYS, type Rule } from './keys.ts';

export interface ManifestProblem {
  line: number;
  /** An error stops `cf push`. A warning is about something that it ignores or changes without a word. */
  severity: 'error' | 'warning';
  message: string;
}

type Keys = Map<string, Field>;
type Problems = Generator<ManifestProblem>;

const error = ({ line }: Field, message: string): ManifestProblem => ({ line, severity: 'error', message });
const warning = ({ line }: Field, message: string): ManifestProblem => ({ line, severity: 'warning', message });

export function keysOf({ entries = new Map() }: Field): Keys {
  return new Map([...entries].map(([key, field]) => [key.replaceAll('_', '-'), field]));
}

/** The settings of the process that Cloud Foundry starts: a `processes` entry of type web replaces the app's own. */
export function webProcess(app: Keys): Keys {
  const entry = app.get('processes')?.items?.find(({ entries }) => entries?.get('type')?.value === 'web');
  return entry ? keysOf(entry) : app;
}

/** What Cloud Foundry would reject or ignore in a manifest that lies in `folder`. */
export function* checkManifest(root: Field, folder: string): Problems {
  for (const [key, field] of root.entries ?? []) {
    if (key === 'version') {
      if (field.value !== 1) yield error(field, 'version must be 1');
    } else if (key !== 'applications' && !field.anchors) {
      const remedy = APP_KEYS.has(key.replaceAll('_', '-')) ? 'Move it into each app' : 'Remove it';
      yield warning(field, `${key} is ignored at the top level. ${remedy}`);
    }
  }
  const applications = root.entries?.get('applications');
  if (!applications?.items?.length) {
    yield error(applications ?? root, 'applications must be a list of one or more apps');
    return;
  }
  yield* checkVariables(applications);
  const names = new Set<unknown>();
  for (const app of applications.items) {
    const name = app.entries?.get('name');
    if (!name) yield error(app, 'this app needs a name');
    else if (names.has(name.value)) yield error(name, `two apps are named ${name.value}. Rename one`);
    names.add(name?.value);
    yield* checkApp(app, folder);
  }
}

const VARIABLE = /\(\(!?([-/.\w\p{L}]+)\)\)/u;

function* checkVariables(field: Field): Problems {
  const name = typeof field.value === 'string' && VARIABLE.exec(field.value)?.[1];
  if (name) yield error(field, `((${name})) has no value unless cf push is given --var. Write the value here`);
  for (const child of field.items ?? field.entries?.values() ?? []) yield* checkVariables(child);
}

function* checkKeys(owner: Field, rules: Map<string, Rule>): Problems {
  for (const [written, field] of owner.entries ?? []) {
    const key = written.replaceAll('_', '-');
    const rule = rules.get(key);
    if (!rule) {
      const [replacement, nearest] = [REPLACED_KEYS.get(key), closest(key, rules.keys())];
      const guess = nearest ? `Did you mean "${nearest}"? If not, remove it` : 'Remove it';
      yield warning(field, `${written} is ignored. ${replacement ? `Write ${replacement} instead` : guess}`);
    } else if (!(typeof field.value === 'string' && VARIABLE.test(field.value))) {
      const fault = rule(field);
      if (fault) yield error(field, `${written} ${fault}`);
    }
  }
}

function* checkApp(app: Field, folder: string): Problems {
  yield* checkKeys(app, APP_KEYS);
  const keys = keysOf(app);
  for (const [first, second] of [
    ['buildpack', 'buildpacks'],
    ['docker', 'buildpack'],
    ['docker', 'buildpacks'],
    ['random-route', 'default-route'],
    ['disk_quota', 'disk-quota'],
  ]) {
    const among = first.includes('_') ? app.entries : keys;
    const field = among?.get(second);
    if (field?.value && among?.get(first)?.value) yield error(field, `${second} cannot go with ${first}. Keep one`);
  }

  const path = keys.get('path');
  if (typeof path?.value === 'string' && !existsSync(resolve(folder, path.value))) {
    yield error(path, `path ${path.value} does not exist beside the manifest. Correct it, or build first: npm ci`);
  } else if (!path && !keys.has('docker')) {
    yield warning(app, "with no path, cf push uploads the current directory, not the manifest's. Give a path");
  }

  const winner = ['no-route', 'routes'].find((key) => keys.get(key)?.value);
  for (const key of ['routes', 'random-route', 'default-route']) {
    const field = keys.get(key);
    if (winner && key !== winner && field?.value) yield warning(field, `${key} is ignored beside ${winner}. Keep one`);
  }

  yield* checkEnv(keys.get('env'));
  yield* checkProcess(keys);
  for (const entry of keys.get('processes')?.items ?? []) {
    yield* checkKeys(entry, new Map([...PROCESS_KEYS, ['type', () => undefined]]));
    yield* checkProcess(keysOf(entry));
  }
  const main = webProcess(keys);
  for (const [key, field] of main === keys ? [] : keys) {
    if (PROCESS_KEYS.has(key)) yield warning(field, `${key} is ignored beside a web entry in processes. Move it there`);
  }
  const noRoute = keys.get('no-route');
  if (noRoute?.value && !main.has('health-check-type')) {
    const message = 'no-route leaves the port check on, which kills a worker. Add health-check-type: process';
    yield warning(noRoute, message);
  }
}

function* checkProcess(keys: Keys): Problems {
  for (const check of ['health-check', 'readiness-health-check']) {
    const endpoint = keys.get(`${check}-http-endpoint`);
    if (endpoint && keys.get(`${check}-type`)?.value !== 'http') {
      yield error(endpoint, `${check}-http-endpoint needs ${check}-type: http`);
    }
  }
  const [timeout, disk, command] = ['timeout', 'disk-quota', 'command'].map((key) => keys.get(key));
  if (timeout && Number(timeout.value) > 180) {
    yield warning(timeout, 'a timeout above 180 is rejected unless the operator has raised that limit');
  }
  if (disk && (megabytes(disk.value) ?? 0) > 2048) {
    yield warning(disk, 'a disk quota above 2G is rejected unless the operator has raised that limit');
  }
  if (command && /^(exec )?npm\b/.test(String(command.value))) {
    yield warning(command, 'npm may not pass SIGTERM on, so the app cannot hand back its work. Start node directly');
  }
}

function* checkEnv(env: Field | undefined): Problems {
  for (const [name, field] of env?.entries ?? []) {
    if (/^(VCAP_|VMC|PORT$)/i.test(name)) {
      yield error(field, `${name} is reserved by the platform. Remove it`);
    } else if (field.items || field.entries) {
      yield warning(field, `${name} reaches the app in Ruby notation, not as JSON. Write it as one quoted string`);
    } else if (field.bare !== undefined && field.bare !== String(field.value ?? '')) {
      yield warning(field, `${name} reaches the app as "${field.value ?? ''}", not "${field.bare}". Put it in quotes`);
    }
  }
}
