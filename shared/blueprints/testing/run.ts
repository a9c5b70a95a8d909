import { countersOf } from '../../model/counters.ts';
import type { Row } from '../../model/data.ts';
import { type Descriptor, type ParamValue, resultsOf, type Topic } from '../../model/descriptor.ts';
import { type InProcessJob, runInProcess } from '../../planner/in-process.ts';
import type { Progress } from '../../planner/progress.ts';
import { assertNoProblems } from '../../platform/validation/problems.ts';
import { stepsOf } from '../load.ts';
import { resolveParams } from '../params.ts';
import { userStack } from '../stack.ts';
import { checkMounts } from '../verify.ts';
import { areValues, byTopic, filesOf, type TestInput } from './input.ts';
import { GatheringPrograms } from './programs.ts';
import { trackingResources } from './resources.ts';
import { type Loaded, load, type Subject } from './subject.ts';

export interface TestOptions {
  /** By `name` or `step.name`, as on the command line. */
  params?: Record<string, ParamValue>;
  /** A mount's files are named `mount/path`. */
  sideFiles?: Record<string, string | Uint8Array>;
  skipBad?: number;
  chunkSize?: number;
  /** Picks the number of workers, the order of tasks and the places where they stop or spill. */
  seed?: number;
}

export interface Outcome {
  /** The rows of the first result. A record emitted with no key has the key `null`. */
  rows: Row[];
  /** The rows of each result, by its topic. */
  results: Record<string, Row[]>;
  /** All that left each outlet, by `step.outlet`. */
  outputs: Record<string, Row[]>;
  /** By `step.counter`, or by the counter alone if the blueprint has one step. */
  counters: Record<string, number>;
  /** The first 100 records that `skipBad` passed over. */
  skipped: Progress['skippedRecords']['shown'];
}

/** Runs a blueprint in this process, on the cluster's own engine. Rejects with `JobFailed` or `BlueprintError`. */
export function run(subject: Subject, input: TestInput = [], options: TestOptions = {}): Promise<Outcome> {
  return runStream(subject, [input], options);
}

/** Runs a blueprint as a stream: each batch is folded in before the next, and then the input is closed. */
export async function runStream(
  subject: Subject,
  batches: readonly TestInput[],
  options: TestOptions = {},
): Promise<Outcome> {
  return runLoaded(await load(subject), batches, options);
}

export async function runLoaded(
  { descriptor, bundle }: Loaded,
  batches: readonly TestInput[],
  options: TestOptions,
): Promise<Outcome> {
  const sideFiles = Object.entries(options.sideFiles ?? {});
  assertNoProblems(
    checkMounts(
      descriptor,
      sideFiles.map(([name]) => name),
    ),
  );
  const params = resolveParams(descriptor, options.params);
  const steps = stepsOf(descriptor, params, bundle);
  const inputs = batches.map((batch) => byTopic(descriptor, batch));

  // A step that is tested alone gets values as another step would pass them, whatever format it reads files in.
  const [first, ...others] = Object.values(steps);
  if (others.length === 0 && first.map && inputs.flat().some(([, records]) => areValues(records))) {
    Object.assign(first, { format: { records: 'jsonl' }, otherFormats: undefined });
  }

  const taps = tapsOf(descriptor);
  const job: InProcessJob = {
    ...options,
    descriptor: { ...descriptor, topics: { ...descriptor.topics, ...taps } },
    params,
    steps,
    batches: inputs.map((batch) => batch.flatMap(([topic, records]) => filesOf(topic, records))),
    sideFiles: Object.fromEntries(sideFiles.map(([name, content]) => [name, Buffer.from(content)])),
    userStack: (error) => userStack(error) ?? (error instanceof Error ? error.stack : undefined),
  };
  const programs = new GatheringPrograms(job.sideFiles ?? {});
  const { results, progress } = await trackingResources((pendingWork) =>
    runInProcess({ ...job, pendingWork, programs }).finally(() => programs.close()),
  );

  const rowsOf = (topics: string[]): Record<string, Row[]> =>
    Object.fromEntries(topics.map((name) => [name, results[name]]));
  const resultTopics = resultsOf(descriptor);
  return {
    rows: results[resultTopics[0]],
    results: rowsOf(resultTopics),
    outputs: rowsOf(Object.keys(taps)),
    counters: countersOf(progress.steps),
    skipped: progress.skippedRecords.shown,
  };
}

/** One more result for each outlet. No topic of the blueprint's own can have a dot in its name. */
function tapsOf({ steps }: Descriptor): Record<string, Topic> {
  return Object.fromEntries(
    Object.entries(steps).flatMap(([step, { outlets }]) =>
      Object.keys(outlets).map((port) => [
        `${step}.${port}`,
        { producers: [{ step, port }], consumers: [], grouping: 'shuffle' },
      ]),
    ),
  );
}
