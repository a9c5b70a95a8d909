// Starts built apps as Cloud Foundry's documentation says that it does. Only the router is the sandbox's.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { freePort } from '../../cli/sandbox/ports.ts';
import { Router } from '../../cli/sandbox/router.ts';
import { folderWith } from '../support/files.ts';
import { ROOT } from '../support/sandbox.ts';

/** The folder of a Node 24, from the npm package `node`. As a dependency, it would take over every npm script. */
export function node24() {
  const prefix = join(ROOT, '.cache/node-24');
  const folder = join(prefix, 'node_modules/node/bin');
  if (!existsSync(join(folder, 'node'))) {
    execFileSync('npm', ['install', '--prefix', prefix, '--no-save', '--no-audit', '--no-fund', 'node@24'], {
      stdio: 'pipe',
    });
  }
  expect(execFileSync(join(folder, 'node'), ['--version'], { encoding: 'utf8' })).toMatch(/^v24\./);
  return folder;
}

export interface Push {
  instances: number;
  nodeFolder: string;
  mongodb: string;
  env?: Record<string, string>;
}

/** Copies one app alone to an empty folder, and starts it there with the manifest's command. */
export async function push(name: string, { instances: count, nodeFolder, mongodb, env }: Push) {
  const { applications } = parse(readFileSync(join(ROOT, 'manifest.yml'), 'utf8'));
  const app = applications.find((each) => each.path === `dist/apps/${name}`);
  const home = folderWith();
  cpSync(join(ROOT, app.path), home, { recursive: true });

  const ports: number[] = [];
  const router = new Router(() => ports);
  onTestFinished(() => router.close());
  const uris = app['no-route'] ? [] : [`127.0.0.1:${await router.listen(0)}`];

  const start = async (index: number) => {
    const port = await freePort();
    const child = spawn('bash', ['-c', app.command], {
      cwd: home,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: {
        PATH: `${nodeFolder}:/usr/bin:/bin`,
        HOME: home,
        NODE_ENV: 'production',
        PORT: `${port}`,
        VCAP_APP_HOST: '127.0.0.1',
        MEMORY_LIMIT: '256m',
        CF_INSTANCE_INDEX: `${index}`,
        VCAP_APPLICATION: JSON.stringify({ application_name: app.name, application_uris: uris, limits: { mem: 256 } }),
        VCAP_SERVICES: JSON.stringify({ 'user-provided': [{ name: app.services[0], credentials: { uri: mongodb } }] }),
        ...app.env,
        ...env,
      },
    });
    const instance = { child, log: '', exited: once(child, 'close').then(([status]) => status) };
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        instance.log += text;
      });
    }
    onTestFinished(() => void child.kill('SIGKILL'));
    await expect.poll(() => instance.log).toContain('"Started"');
    if (app['health-check-type'] === 'http') {
      expect((await fetch(`http://127.0.0.1:${port}${app['health-check-http-endpoint']}`)).status).toBe(200);
    }
    ports.push(port);
    return instance;
  };
  return {
    url: `http://${uris[0]}`,
    home,
    instances: await Promise.all(Array.from({ length: count }, (_, index) => start(index))),
  };
}
