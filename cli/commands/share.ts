import type { Command } from 'commander';
import { jobPath } from '../client/api.ts';
import { connect, type Where } from '../client/connect.ts';
import { examples } from '../hints.ts';
import { withWhere } from '../options.ts';
import { print } from '../terminal.ts';

export function define(command: Command): void {
  withWhere(command)
    .argument('<id>', 'the job')
    .option('--undo', 'make it private again')
    .addHelpText('after', examples('share ID', 'share ID --undo'))
    .action(share);
}

async function share(id: string, { undo, ...where }: Where & { undo?: boolean }): Promise<void> {
  await (await connect(where)).json(undo ? 'DELETE' : 'PUT', jobPath(id, '/share'));
  print(undo ? `Job ${id} is private to its owner and the admins.` : `Job ${id} is shared with every token.`);
}
