import type { Command } from 'commander';
import type { JobView } from '../../shared/jobs/view.ts';
import { jobPath } from '../client/api.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import { type JobOptions, jobQuery } from '../client/job-options.ts';
import { type PlaceOptions, placeQuery } from '../client/places.ts';
import { examples } from '../hints.ts';
import { attend } from '../jobs/attend.ts';
import { withJobOptions, withPlaceOptions } from '../jobs/options.ts';
import { type OutputOptions, planOutputs, withOutputOptions } from '../jobs/outputs.ts';
import { withWhere } from '../options.ts';

export function define(command: Command): void {
  command.argument('<id>', 'the earlier job, whose options hold unless they are given again');
  withWhere(withPlaceOptions(withOutputOptions(withJobOptions(command))))
    .addHelpText('after', examples('rerun ID -p encoding=windows-1252'))
    .action(rerun);
}

async function rerun(id: string, options: Where & JobOptions & OutputOptions & PlaceOptions): Promise<void> {
  const api = await connect(options);
  const outputs = planOutputs((await api.json<JobView>('GET', jobPath(id))).descriptor, options);
  const job = await api.create<JobView>(jobPath(id, '/rerun'), {
    query: { ...jobQuery(options), ...placeQuery([], outputs, options) },
  });
  await attend(api, job.id, { outputs, detach: options.detach, hint: (...words) => hintAt(options, ...words) });
}
