import type { Command } from 'commander';
import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import { jobPath } from '../client/api.ts';
import { connect, type Where } from '../client/connect.ts';
import { examples } from '../hints.ts';
import { withWhere } from '../options.ts';
import { print } from '../terminal.ts';

export function define(command: Command): void {
  withWhere(command).argument('<id>', 'the job').addHelpText('after', examples('cancel ID')).action(cancel);
}

async function cancel(id: string, where: Where): Promise<void> {
  const api = await connect(where);
  const { state } = await api.json<JobView>('POST', jobPath(id, '/cancel'));
  if (!hasEnded(state)) print(`Job ${id} will be cancelled as soon as a reducer leads.`);
  else print(state === 'cancelled' ? `Job ${id} is cancelled.` : `Job ${id} had already ended: it is ${state}.`);
}
