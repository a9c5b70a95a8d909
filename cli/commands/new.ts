import { existsSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { NAME, NAME_RULE } from '../../shared/blueprints/verify.ts';
import { scaffold } from '../blueprints/scaffold.ts';
import { packagePath } from '../client/package.ts';
import { CommandError, UsageError, unwritable } from '../errors.ts';
import { examples, hint, shellWord } from '../hints.ts';
import { print } from '../terminal.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the name of the blueprint, and of the folder to make for it')
    .addHelpText('after', examples('new hashtags'))
    .action(create);
}

async function create(folder: string): Promise<void> {
  const name = folder && basename(resolve(folder));
  if (!NAME.test(name)) throw new UsageError(`"${name}" cannot name a blueprint. ${NAME_RULE}`);
  const smeltFolder = resolve(packagePath(''));
  const files = scaffold(name, smeltFolder);
  const link = join('node_modules', 'smelt-mapreduce');
  const taken = [...Object.keys(files), link].map((file) => join(folder, file)).find(existsSync);
  if (taken) throw new CommandError(`${taken} is already there, so nothing was written. Choose another name.`);

  try {
    await mkdir(join(folder, 'node_modules'), { recursive: true });
    // What npm install would make of package.json, so that the types and the test work at once.
    await symlink(smeltFolder, join(folder, link), 'junction');
    for (const [file, text] of Object.entries(files)) await writeFile(join(folder, file), text);
  } catch (error) {
    throw unwritable(folder, error);
  }
  const blueprint = join(folder, `${name}.ts`);
  print(`Wrote ${blueprint}, with a test and some input.\n`);
  print(`Test it:  npm test --prefix ${shellWord(folder)}`);
  print(`Run it:   ${hint('run', blueprint, join(folder, 'sample.txt'))}`);
}
