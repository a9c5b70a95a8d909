import { Command, CommanderError } from 'commander';
import smelt from '../package.json' with { type: 'json' };
import { CommandError } from './errors.ts';
import { examples, hint } from './hints.ts';
import { interrupt, isInterrupted } from './interrupt.ts';
import { dataOption, targetOption } from './options.ts';
import { note } from './terminal.ts';

/** A file in commands/ exports `define`, which gives its command arguments, options, examples and an action. */
type Load = () => Promise<{ define(command: Command): void }>;

const COMMANDS: [name: string, summary: string, load: Load][] = [
  ['up', 'start the sandbox: the four apps on this machine', () => import('./commands/up.ts')],
  ['run', 'run a blueprint over files or standard input, and print the result', () => import('./commands/run.ts')],
  ['jobs', 'list jobs, newest first', () => import('./commands/jobs.ts')],
  ['result', "print or save a job's result", () => import('./commands/result.ts')],
  ['rerun', 'run a job again with other options, with no new upload', () => import('./commands/rerun.ts')],
  ['close', "end a stream's input, so that its result is final", () => import('./commands/close.ts')],
  ['resume', 'let a paused stream go on', () => import('./commands/resume.ts')],
  ['cancel', 'end a job', () => import('./commands/cancel.ts')],
  ['delete', 'remove jobs, with their input and results', () => import('./commands/delete.ts')],
  ['share', 'let every token see a job and export its result', () => import('./commands/share.ts')],
  ['token', 'make, list and revoke named tokens', () => import('./commands/token.ts')],
  ['logs', "print what a job's blueprint or one of the sandbox's apps has logged", () => import('./commands/logs.ts')],
  ['status', "show the leader, the workers, their load and each job's steps", () => import('./commands/status.ts')],
  ['scale', "change how many instances of one of the sandbox's apps run", () => import('./commands/scale.ts')],
  ['new', 'start a blueprint of your own, with a test', () => import('./commands/new.ts')],
  ['verify', 'check a blueprint and draw it, or check a manifest', () => import('./commands/verify.ts')],
  ['build', 'bundle a blueprint into one portable file', () => import('./commands/build.ts')],
  [
    'publish',
    'let others run a blueprint by name, from the page or the command line',
    () => import('./commands/publish.ts'),
  ],
  ['simulate', 'run the scheduler on virtual time, from a scenario', () => import('./commands/simulate.ts')],
  ['export', 'write the manifest and the four apps, ready for cf push', () => import('./commands/export.ts')],
];

const program = new Command('smelt')
  .description('MapReduce that runs on a laptop and deploys with one cf push')
  .version(smelt.version)
  .addOption(targetOption())
  .addOption(dataOption())
  .enablePositionalOptions()
  .hook('preSubcommand', (_, command) => {
    for (const [name, value] of Object.entries(program.opts())) command.setOptionValueWithSource(name, value, 'cli');
  })
  .exitOverride()
  .addHelpText('after', examples('run words book.txt', 'up', 'run --help'));

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has seen all that it wants.
  if (error.code !== 'EPIPE') note(`Cannot write the output: ${error.message}. Make room, or send it elsewhere.`);
  void interrupt(error.code === 'EPIPE' ? 0 : 1);
});
process.stderr.on('error', () => {});

async function main(): Promise<void> {
  for (const [name, summary, load] of COMMANDS) {
    const command = program.command(name).description(summary);
    command.showHelpAfterError(`For its usage, run: ${hint(name, '--help')}`);
    // Loading only what the command line names keeps every command's start quick.
    if (process.argv.includes(name)) (await load()).define(command);
  }
  program.showHelpAfterError(`For the commands, run: ${hint('--help')}`);

  await program.parseAsync();
}

main().catch((error) => {
  if (isInterrupted()) {
    // The interruption caused this, and is about to exit.
  } else if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (error instanceof CommandError) {
    note(error.message);
    process.exitCode = error.exitCode;
  } else {
    throw error;
  }
});
