import { type Command, Option } from 'commander';
import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import { resultsOf } from '../../shared/model/descriptor.ts';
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
  command.addOption(
    new Option('--skipped', 'give the records that were skipped, in place of the result').conflicts('follow'),
  );
  withWhere(command).addHelpText('after', examples('result ID', 'result ID -o counts.csv')).action(result);
}

async function result(
  id: string,
  options: Where & OutputOptions & { follow?: boolean; skipped?: boolean },
): Promise<void> {
  const api = await connect(options);
  let job = await api.json<JobView>('GET', jobPath(id));
  const hint = (...words: string[]): string => hintAt(options, ...words);
  if (options.skipped) {
    const asked = {
      ...options,
      result: resultsOf(job.descriptor)[0],
      format: options.format === 'jsonl' ? 'jsonl' : options.output ? undefined : 'csv',
    } as const;
    return writeResults(api, id, [{ ...planOutputs(job.descriptor, asked)[0], skipped: true }]);
  }
  const outputs = planOutputs(job.descriptor, options);
  if (outputs.some(({ place }) => place)) {
    throw new UsageError(`A place is written by the job itself. Run: ${hintAt(options, 'rerun', id)} -o PLACE`);
  }
  const following = options.follow && job.stream;
  if (following) job = await follow(api, id, outputs, hint);
  else if (job.stream && job.state === 'open') note('The stream is open. This is its result so far.');
  else if (!hasEnded(job.state)) job = await watch(api, id);
  const keepsRows = job.stream && job.state !== 'done' && Object.keys(job.results).length > 0;
  if (!keepsRows) assertSucceeded(job, hint);
  if (!following) await writeResults(api, id, outputs);
  // The last result of a stream that has stopped short is given too, but must not pass for the whole.
  if (job.state === 'cancelled') note('The stream was cancelled. This is its last result.');
  else assertSucceeded(job, hint);
  noteSkipped(job);
}
