import { spawnSync } from 'node:child_process';
import type { Command } from 'commander';
import { packagePath } from '../client/package.ts';
import { examples } from '../hints.ts';
import { readManifest } from '../manifest/manifest.ts';
import { dataOption, wholeNumber } from '../options.ts';
import { LOCAL_SETTINGS } from '../sandbox/configure.ts';
import { drawPanel } from '../sandbox/panel.ts';
import { runPublicSandbox } from '../sandbox/public.ts';
import { dataFolder } from '../sandbox/state.ts';
import { note, print } from '../terminal.ts';

interface UpOptions {
  port?: number;
  mongodb?: string;
  manifest?: string;
  settings?: string;
  data?: string;
}

export function define(command: Command): void {
  command
    .option('--port <n>', "web's port; 0 for any (default: 8080, or the next free one)", wholeNumber(0, 65_535))
    .option('--mongodb <uri>', 'use this MongoDB database instead of the embedded store')
    .option('--manifest <file>', "the apps to run (default: Smelt's own manifest.yml)")
    .option('--settings <file>', `settings for each app (default: ${LOCAL_SETTINGS}, if it is there)`)
    .addOption(dataOption())
    .addHelpText('after', examples('up', 'up --port 9000 --mongodb mongodb://127.0.0.1/smelt'))
    .action(up);
}

async function up({ manifest = packagePath('manifest.yml'), data, ...options }: UpOptions): Promise<void> {
  const { apps, warnings } = readManifest(manifest);
  for (const warning of warnings) note(warning);
  const folder = dataFolder(data);
  const dataOption = data ? ['--data', folder] : [];
  try {
    await runPublicSandbox({
      ...options,
      apps,
      folder,
      dataOption,
      until: askedToStop(),
      onReady: (panel) => print(drawPanel(panel)),
    });
  } finally {
    if (process.stdin.isTTY) process.stdin.unref();
  }
  note(`Stopped. Jobs and logs stay in ${folder}.`);
}

/** The handlers stay: npm passes on the Ctrl-C that the terminal has already sent, and that must not cut the stop short. */
function askedToStop(): Promise<unknown> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
    if (!process.stdin.isTTY) return;
    process.stdin.on('data', resolve).on('error', () => {});
    listenInForeground();
    process.on('SIGCONT', listenInForeground);
  });
}

/** A background job that reads from its terminal is suspended, and would take the routes with it. */
function listenInForeground(): void {
  const { stdout } = spawnSync('ps', ['-o', 'stat=', '-p', `${process.pid}`], { encoding: 'utf8' });
  if (stdout && !stdout.includes('+')) process.stdin.pause();
  else process.stdin.resume();
}
