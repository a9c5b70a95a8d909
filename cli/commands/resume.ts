import type { Command } from 'commander';
import type { JobView } from '../../shared/jobs/view.ts';
import { jobPath } from '../client/api.ts';
import { connect, hintAt, type Where } from '../client/connect.ts';
import { findBlueprint } from '../client/find-blueprint.ts';
import { referTo } from '../client/ship.ts';
import { CommandError } from '../errors.ts';
import { examples } from '../hints.ts';
import { skipBad } from '../jobs/options.ts';
import { assertSucceeded } from '../jobs/watch.ts';
import { withWhere } from '../options.ts';
import { print } from '../terminal.ts';

interface ResumeOptions extends Where {
  skipBad?: number;
  dropBatch?: boolean;
  blueprint?: string;
}

export function define(command: Command): void {
  withWhere(command)
    .argument('<id>', 'the stream; with no option it tries again, on the latest version of a published blueprint')
    .option('--skip-bad <n|all>', 'pass over this many more bad records', skipBad)
    .option('--drop-batch', 'leave out the batch that it paused before')
    .option('--blueprint <blueprint>', 'go on with this file or published version, which has the same steps')
    .addHelpText(
      'after',
      examples('resume ID --skip-bad all', 'resume ID --drop-batch', 'resume ID --blueprint tags.ts'),
    )
    .action(resume);
}

async function resume(id: string, options: ResumeOptions): Promise<void> {
  const api = await connect(options);
  const { state, pausedBefore: batch } = await api.json<JobView>('GET', jobPath(id));
  if (state !== 'paused') throw new CommandError(`Job ${id} is ${state}, and only a paused stream can be resumed.`);
  const blueprint = options.blueprint && (await referTo(api, await findBlueprint(options.blueprint, api, {})));
  const query = { 'skip-bad': options.skipBad, 'drop-batch': options.dropBatch, batch, blueprint };
  let job = await api.json<JobView>('POST', jobPath(id, '/resume'), { query });
  // It has resumed only once it is past that batch.
  while (batch !== undefined && !job.failure && !job.endedAt && (job.progress?.through ?? 0) < batch) {
    job = await api.json<JobView>('GET', jobPath(id), { query: { wait: true, through: batch, timeout: 1 } });
  }
  assertSucceeded(job, (...words) => hintAt(options, ...words));
  print(`Job ${id} has resumed.`);
}
