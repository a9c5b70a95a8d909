// Starts built apps as Cloud Foundry's documentation says that it does. Only the router is the sandbox's.

import { execFileSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { Router } from '../../cli/sandbox/router.ts';
import { folderWith } from '../support/files.ts';
import { manifestApp, startInstance } from '../support/platform.ts';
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
  const app = manifestApp(name);
  const home = folderWith();
  cpSync(join(ROOT, app.path), home, { recursive: true });

  const ports: number[] = [];
  const router = new Router(() => ports);
  onTestFinished(() => router.close());
  const uris = app['no-route'] ? [] : [`127.0.0.1:${await router.listen(0)}`];

  const start = async (index: number) => {
    const onSpawn = (child) => onTestFinished(() => void child.kill('SIGKILL'));
    const instance = await startInstance(name, index, { home, nodeFolder, mongodb, uris, env, onSpawn });
    const { port } = instance;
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
