import { existsSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { APP_NAMES } from '../../shared/platform/instance.ts';
import { packagePath } from '../client/package.ts';
import { UsageError, unwritable } from '../errors.ts';
import { examples, shellWord } from '../hints.ts';
import { print } from '../terminal.ts';

const APPS = 'dist/apps';

export function define(command: Command): void {
  command
    .argument('<folder>', 'where to write them; a manifest.yml that is already there is kept')
    .addHelpText('after', examples('export deploy'))
    .action(exportApps);
}

async function exportApps(folder: string): Promise<void> {
  if (resolve(folder, APPS) === packagePath(APPS)) {
    throw new UsageError(`${folder} is Smelt's own folder. Run cf push there as it is, or name another folder.`);
  }
  const manifest = join(folder, 'manifest.yml');
  const kept = existsSync(manifest);
  try {
    for (const app of APP_NAMES) await rm(join(folder, APPS, app), { recursive: true, force: true });
    await cp(packagePath(APPS), join(folder, APPS), { recursive: true });
    if (!kept) await cp(packagePath('manifest.yml'), manifest);
  } catch (error) {
    throw unwritable(folder, error);
  }
  print(`Wrote the four apps to ${join(folder, APPS)}, and ${kept ? 'kept' : 'wrote'} ${manifest}.`);
  print(`With a MongoDB service named smelt-db in place, run: cf push -f ${shellWord(manifest)}`);
}
