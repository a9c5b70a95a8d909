import type { Command } from 'commander';
import type { BlueprintListing } from '../../shared/jobs/answers.ts';
import { type JobView, versionedName } from '../../shared/jobs/view.ts';
import { blueprintPath, jobPath } from '../client/api.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import { type JobOptions, jobQuery } from '../client/job-options.ts';
import { type PlaceOptions, placeQuery } from '../client/places.ts';
import { UsageError } from '../errors.ts';
import { examples } from '../hints.ts';
import { attend } from '../jobs/attend.ts';
import { withJobOptions, withPlaceOptions } from '../jobs/options.ts';
import { type OutputOptions, planOutputs, withOutputOptions } from '../jobs/outputs.ts';
import { wholeNumber, withWhere } from '../options.ts';
import { note } from '../terminal.ts';

export function define(command: Command): void {
  command
    .argument('<id>', 'the earlier job, whose options hold unless they are given again')
    .option('--version <n>', 'run this version of its published blueprint (default: the latest)', wholeNumber(1));
  withWhere(withPlaceOptions(withOutputOptions(withJobOptions(command))))
    .addHelpText('after', examples('rerun ID -p encoding=windows-1252'))
    .action(rerun);
}

interface RerunOptions extends Where, JobOptions, OutputOptions, PlaceOptions {
  version?: number;
}

async function rerun(id: string, options: RerunOptions): Promise<void> {
  const api = await connect(options);
  const { version } = options;
  const earlier = await api.json<JobView>('GET', jobPath(id));
  if (version !== undefined && earlier.version === undefined) {
    throw new UsageError(`Job ${id} shows no version, since it did not run a published name. Leave out --version.`);
  }
  const name = versionedName({ ...earlier, version });
  // A name that has been withdrawn has no latest version, and web then decides whether the job's own code may run.
  const find = (): Promise<BlueprintListing | JobView> =>
    api
      .json<BlueprintListing>('GET', blueprintPath(name))
      .catch((error) => (error.status === 404 && version === undefined ? earlier : Promise.reject(error)));
  const { descriptor } = earlier.version === undefined ? earlier : await find();
  const outputs = planOutputs(descriptor, options);
  const job = await api.create<JobView>(jobPath(id, '/rerun'), {
    query: { ...jobQuery(descriptor, options), ...placeQuery([], outputs, options), blueprint: version && name },
  });
  if (job.version !== earlier.version) note(`Running ${versionedName(job)}. Job ${id} ran ${versionedName(earlier)}.`);
  await attend(api, job.id, { outputs, detach: options.detach, hint: (...words) => hintAt(options, ...words) });
}
