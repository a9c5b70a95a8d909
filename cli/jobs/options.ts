import { type Command, InvalidArgumentError, Option } from 'commander';
import { BALANCERS } from '../../shared/model/job.ts';
import { OUTPUT_MODES } from '../../shared/model/place.ts';
import { parseSkipBad } from '../../shared/model/task-stats.ts';
import { parseSize, SIZE_HINT } from '../../shared/platform/units.ts';
import type { JobOptions } from '../client/job-options.ts';
import { repeated } from '../options.ts';

function param(text: string, earlier: JobOptions['param'] = []): JobOptions['param'] {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as name=value.');
  return [...earlier, [text.slice(0, at), text.slice(at + 1)]];
}

function size(text: string): number {
  const bytes = parseSize(text);
  if (!bytes) throw new InvalidArgumentError(`It must be ${SIZE_HINT}.`);
  return bytes;
}

export function skipBad(text: string): number {
  const count = parseSkipBad(text);
  if (count === undefined) throw new InvalidArgumentError('It must be a whole number from 0, or all.');
  return count;
}

export const withJobOptions = (command: Command): Command =>
  command
    .option('-p, --param <name=value>', 'set a parameter, or step.name=value for one step (repeatable)', param)
    .option('--chunk-size <size>', 'a target for the size of chunks, such as 64K or 4M', size)
    .option('--skip-bad <n|all>', 'pass over up to this many bad records', skipBad)
    .option('--balancer <name>', `how tasks are spread: ${BALANCERS.join(', ')}[:SIZE]`)
    .option('--detach', "print the job's id once its input is sent, and leave it running");

export const withBlueprintOptions = (command: Command): Command =>
  command
    .option('--overrides <file>', "a YAML file that overrides the steps' params and parallelism, and fills mounts")
    .option('--side-file <path>', 'send a file or folder that steps can read (repeatable)', repeated);

export const withPlaceOptions = (command: Command): Command =>
  command
    .addOption(
      new Option('--output-mode <mode>', 'what -o does with the documents that a collection has').choices(OUTPUT_MODES),
    )
    .option('--overwrite', "let -o replace a collection or object that Smelt did not write, or the job's own input");
