import type { Command } from 'commander';
import { jobPath } from '../client/api.ts';
import { connect, type Where } from '../client/connect.ts';
import { examples } from '../hints.ts';
import { withWhere } from '../options.ts';
import { print } from '../terminal.ts';

export function define(command: Command): void {
  withWhere(command).argument('<id...>', 'the jobs').addHelpText('after', examples('delete ID')).action(remove);
}

async function remove(ids: string[], where: Where): Promise<void> {
  const api = await connect(where);
  for (const id of ids) {
    await api.json('DELETE', jobPath(id));
    print(`Job ${id} is deleted, with its input and results.`);
  }
}
