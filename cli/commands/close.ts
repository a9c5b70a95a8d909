import type { Command } from 'commander';
import type { JobView } from '../../shared/jobs/view.ts';
import { jobPath } from '../client/api.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import { examples } from '../hints.ts';
import { assertSucceeded } from '../jobs/watch.ts';
import { withWhere } from '../options.ts';
import { print } from '../terminal.ts';

export function define(command: Command): void {
  withWhere(command).argument('<id>', 'the stream').addHelpText('after', examples('close ID')).action(close);
}

async function close(id: string, where: Where): Promise<void> {
  const api = await connect(where);
  assertSucceeded(await api.json<JobView>('POST', jobPath(id, '/close')), (...words) => hintAt(where, ...words));
  print(`The input of job ${id} is closed. For its result, run: ${hintAt(where, 'result', id)}`);
}
