import type { Command } from 'commander';
import { deployedName, shortName } from '../../shared/platform/instance.ts';
import { hintAt } from '../client/connect.ts';
import { CommandError, UsageError } from '../errors.ts';
import { examples, shellWord } from '../hints.ts';
import { dataOption, targetOption, wholeNumber } from '../options.ts';
import { askSandbox, dataFolder, readState } from '../sandbox/state.ts';
import { counted, print } from '../terminal.ts';

const MOST_INSTANCES = 100;

export function define(command: Command): void {
  command
    .argument('<app>', 'web, mapper, reducer or notifier')
    .requiredOption('-i, --instances <n>', 'how many should run', wholeNumber(0, MOST_INSTANCES))
    .addOption(dataOption())
    .addOption(targetOption().hideHelp())
    .addHelpText('after', examples('scale mapper -i 6'))
    .action(scale);
}

async function scale(app: string, options: { instances: number; data?: string; target?: string }): Promise<void> {
  const { instances, data, target } = options;
  if (target)
    throw new UsageError(
      `Cloud Foundry scales a deployment. Run: cf scale ${shellWord(deployedName(app))} -i ${instances}`,
    );
  const state = readState(dataFolder(data));
  if (!(state && (await askSandbox(state, { app: shortName(app), instances })))) {
    throw new CommandError(`No sandbox is up. Start one: ${hintAt({ data }, 'up')}`);
  }
  print(`${app} now has ${counted(instances, 'instance')}.`);
}
