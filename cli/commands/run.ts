import { isatty } from 'node:tty';
import { type Command, Option } from 'commander';
import { hasSource, inputsOf } from '../../shared/model/descriptor.ts';
import { scrub } from '../../shared/platform/secrets.ts';
import type { Resolved } from '../blueprints/resolve.ts';
import { type Api, jobPath } from '../client/api.ts';
import { hintAt, tryConnect, type Where } from '../client/connect.ts';
import { checkParams, findBlueprint } from '../client/find-blueprint.ts';
import { type LocalFile, listFiles } from '../client/inputs.ts';
import type { BlueprintOptions, JobOptions } from '../client/job-options.ts';
import { isPlaceArgument, type PlaceOptions, placeQuery } from '../client/places.ts';
import { runsUntilClosed, startJob } from '../client/start.ts';
import { InputChanged, UsageError } from '../errors.ts';
import { examples } from '../hints.ts';
import { finishOnSignal, unlessInterrupted } from '../interrupt.ts';
import { attend } from '../jobs/attend.ts';
import { withBlueprintOptions, withJobOptions, withPlaceOptions } from '../jobs/options.ts';
import { type OutputOptions, planOutputs, withOutputOptions, withoutOutputs } from '../jobs/outputs.ts';
import { withWhere } from '../options.ts';
import { note } from '../terminal.ts';

interface RunOptions extends Where, JobOptions, BlueprintOptions, OutputOptions, PlaceOptions {
  copy?: boolean;
  follow?: boolean;
  from?: string[];
  mongodb?: string;
}

/** How often the command starts again because a file has changed, before it gives up. */
const MOST_RESTARTS = 2;

export function define(command: Command): void {
  command
    .argument('<blueprint>', 'a built-in or published name, a .ts, .js or .yml file, or what smelt build wrote')
    .argument(
      '[input...]',
      "files, folders, globs or places; - or none for standard input; NAME=PATH for a pipeline's inputs",
    );
  withPlaceOptions(withOutputOptions(withBlueprintOptions(withJobOptions(command))))
    .option('--copy', 'have a sandbox keep its own copy of large files, rather than read them in place')
    .option('--follow', "take a pipe's lines or a collection's documents as they come, and show the result live")
    .addOption(
      new Option('--from <[name=]id[/result]>', "read another job's result, once it is done; may be repeated")
        .argParser((value, earlier: string[] = []) => [...earlier, value])
        .conflicts('follow'),
    )
    .addOption(new Option('--mongodb <uri>', 'run on this MongoDB database').conflicts('target'));
  withWhere(command)
    .addHelpText(
      'after',
      examples(
        'run words book.txt -p stop-words=en --top 10',
        'run group sales.csv -p by=region -p sum=amount --format csv',
        'run tags.ts posts/ -o tags.jsonl',
        'run access-log --follow < <(tail -f access.log)',
        'run group @shop/orders -p by=customer --follow --detach -o @shop/totals',
      ),
    )
    .action(run);
}

async function run(name: string, args: string[], options: RunOptions): Promise<void> {
  const { mongodb, detach, from } = options;
  const cluster = await tryConnect(options, ({ store }) => mongodb === undefined || store === scrub(mongodb));
  if (!cluster && (detach || from)) {
    const up = hintAt(options, 'up') + (mongodb ? ' --mongodb URI' : '');
    throw new UsageError(
      `${detach ? '--detach' : '--from'} needs a --target, or a sandbox that is up. Start one: ${up}`,
    );
  }
  const blueprint = await findBlueprint(name, cluster, options);
  const params = checkParams(blueprint.descriptor, options.param);
  const outputs = planOutputs(blueprint.descriptor, options);
  const places = placeQuery(args.filter(isPlaceArgument), outputs, options);
  const listInput = async (): Promise<LocalFile[]> =>
    withoutOutputs(await chooseFiles(blueprint, args, options), outputs);
  const files = await listInput();
  const endless =
    (options.follow && args.some(isPlaceArgument)) ||
    (files.length === 0 && !from && runsUntilClosed(blueprint.descriptor, params));
  if (endless && !options.follow && !detach) {
    throw new UsageError(`${name} runs until it is closed. Watch it with --follow, or end it with -p ticks=N.`);
  }

  const runOn = async (api: Api, input = files, copy = options.copy || detach, restarts = 0): Promise<void> => {
    const { job, send } = await startJob(api, blueprint, input, { ...options, endless, copy, places, finishOnSignal });
    const hint = cluster && ((...words: string[]): string => hintAt(options, ...words));
    const attended = (): Promise<void> =>
      attend(api, job.id, { outputs, send, detach, follow: options.follow && job.stream && !detach, hint });
    // A private sandbox's folder goes with it, but a database stays.
    const remove = (): Promise<unknown> => api.json('DELETE', jobPath(job.id));
    try {
      await (cluster || !mongodb ? attended() : unlessInterrupted(remove, () => attended().finally(remove)));
    } catch (error) {
      // A pipe cannot be read twice, and a place cannot be copied.
      const canRestart =
        restarts < MOST_RESTARTS && !job.places?.inputs.length && input.every(({ size }) => size !== undefined);
      if (!(error instanceof InputChanged && canRestart)) throw error;
      await remove();
      const relisted = await listInput();
      note('A file changed while it was being read. Starting again, on a copy.');
      await runOn(api, relisted, true, restarts + 1);
    }
  };
  if (cluster) return runOn(cluster);
  const { PrivateSandbox } = await import('../sandbox/private.ts');
  const inputBytes = files.reduce((sum, { size = 0 }) => sum + size, 0);
  const sandbox = new PrivateSandbox({ inputBytes, mongodb, onCrash: note });
  const stop = (): Promise<void> => sandbox.stop();
  await unlessInterrupted(stop, () => sandbox.start().then(runOn).finally(stop));
}

async function chooseFiles({ descriptor }: Resolved, args: string[], { from }: RunOptions): Promise<LocalFile[]> {
  const inputs = inputsOf(descriptor);
  if (inputs.length === 0 && args.length > 0) {
    throw new UsageError(`${descriptor.name} takes no other input. Leave out ${scrub(args[0])}.`);
  }
  if (args.length === 0 && (from || inputs.length === 0)) return [];
  if (args.length === 0 && isatty(0)) {
    if (hasSource(descriptor)) return [];
    note('Reading standard input. End it with Ctrl-D, or press Ctrl-C and name a file.');
  }
  const paths = args.filter((arg) => !isPlaceArgument(arg));
  return paths.length > 0 || args.length === 0 ? listFiles(paths, inputs) : [];
}
