#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import smelt from '../package.json' with { type: 'json' };
import { CommandError } from './errors.ts';
import { examples, hint } from './hints.ts';
import { note } from './terminal.ts';

/** A file in commands/ exports `define`, which gives its command arguments, options, examples and an action. */
type Load = () => Promise<{ define(command: Command): void }>;

const COMMANDS: [name: string, summary: string, load: Load][] = [
  ['up', 'start the sandbox: the four apps on this machine', () => import('./commands/up.ts')],
  ['scale', "change how many instances of one of the sandbox's apps run", () => import('./commands/scale.ts')],
  ['new', 'start a blueprint of your own, with a test', () => import('./commands/new.ts')],
  ['verify', 'check a blueprint and draw it, or check a manifest', () => import('./commands/verify.ts')],
  ['build', 'bundle a blueprint into one portable file', () => import('./commands/build.ts')],
  ['export', 'write the manifest and the four apps, ready for cf push', () => import('./commands/export.ts')],
];

const program = new Command('smelt')
  .description('MapReduce that runs on a laptop and deploys with one cf push')
  .version(smelt.version)
  .exitOverride()
  .addHelpText('after', examples('run words book.txt', 'up', 'run --help'));

for (const [name, summary, load] of COMMANDS) {
  const command = program.command(name).description(summary);
  command.showHelpAfterError(`For its usage, run: ${hint(name, '--help')}`);
  // Loading only what the command line names keeps every command's start quick.
  if (process.argv.includes(name)) (await load()).define(command);
}
program.showHelpAfterError(`For the commands, run: ${hint('--help')}`);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (error instanceof CommandError) {
    note(error.message);
    process.exitCode = error.exitCode;
  } else {
    throw error;
  }
}
