import type { Command } from 'commander';
import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import { jobPath } from '../client/api.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import { UsageError } from '../errors.ts';
import { examples } from '../hints.ts';
import { follow } from '../jobs/follow.ts';
import { type OutputOptions, planOutputs, withOutputOptions } from '../jobs/outputs.ts';
import { writeResults } from '../jobs/results.ts';
import { assertSucceeded, noteSkipped, watch } from '../jobs/watch.ts';
import { withWhere } from '../options.ts';
import { note } from '../terminal.ts';

export function define(command: Command): void {
  command.argument('<id>', 'the job; one that is still running is waited for, unless it is an open stream');
  withOutputOptions(command).option('--follow', "show a stream's result live until it ends");
  withWhere(command).addHelpText('after', examples('result ID', 'result ID -o counts.csv')).action(result);
}

async function result(id: string, options: Where & OutputOptions & { follow?: boolean }): Promise<void> {
  const api = await connect(options);
  let job = await api.json<JobView>('GET', jobPath(id));
  const outputs = planOutputs(job.descriptor, options);
  if (outputs.some(({ place }) => place)) {
    throw new UsageError(`A place is written by the job itself. Run: ${hintAt(options, 'rerun', id)} -o PLACE`);
  }
  const following = options.follow && job.stream;
  if (following) job = await follow(api, id, outputs);
  else if (job.stream && job.state === 'open') note('The stream is open. This is its result so far.');
  else if (!hasEnded(job.state)) job = await watch(api, id);
  const keepsRows = job.stream && job.state === 'cancelled' && Object.keys(job.results).length > 0;
  if (keepsRows) note('The stream was cancelled. This is its last result.');
  else assertSucceeded(job, hintAt(options, 'rerun', id));
  if (!following) await writeResults(api, id, outputs);
  noteSkipped(job);
}
