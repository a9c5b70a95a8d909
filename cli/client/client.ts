import { fileURLToPath } from 'node:url';
import type { JobView } from '../../shared/jobs/view.ts';
import type { Key, Value } from '../../shared/model/data.ts';
import { type Descriptor, inputsOf, type ParamValue, resultsOf } from '../../shared/model/descriptor.ts';
import { UsageError } from '../errors.ts';
import { type Api, jobPath } from './api.ts';
import { tryConnect } from './connect.ts';
import { checkParams, findBlueprint } from './find-blueprint.ts';
import { Job } from './job.ts';
import { ignoreIfEnded } from './outcome.ts';
import { type PlaceOptions, placeQuery } from './places.ts';
import { type Inputs, sortInputs } from './program-inputs.ts';
import { runsUntilClosed, startJob } from './start.ts';

export interface ConnectOptions {
  /** The address of a deployment's web app. By default `SMELT_TARGET`. */
  target?: string;
  /** The target's token. By default `SMELT_TOKEN`. */
  token?: string;
  /** The data folder of a sandbox. By default `SMELT_DATA`, or the folder that `smelt up` uses. */
  data?: string;
}

export interface RunOptions extends PlaceOptions {
  /** By `name` or `step.name`, as on the command line. One that is `undefined` keeps its default. */
  params?: Record<string, ParamValue | undefined>;
  /** Paths of files and folders that the steps can read. */
  sideFiles?: readonly string[];
  /** The path of a YAML file that overrides the steps' parameters and parallelism, and fills mounts. */
  overrides?: string;
  /** The place to which the workers write the result, or a place for each result by its name. */
  output?: string | Record<string, string>;
  skipBad?: number | 'all';
  /** In bytes, or a size such as `64K`. */
  chunkSize?: number | string;
  balancer?: string;
  /** Lets a sandbox read large files where they lie, which saves a copy. The job then fails if one changes meanwhile. */
  inPlace?: boolean;
  /** Cancels the job when it aborts, whether its input is still being sent or it is running. */
  signal?: AbortSignal;
}

/** Connects as the command does: to the target, else to the sandbox that is up, else to a private sandbox. */
export async function connect({ target, token, data }: ConnectOptions = {}): Promise<Client> {
  // A folder that the program names goes before a target that it only inherits.
  const where = { target: target ?? (data ? undefined : process.env.SMELT_TARGET), token };
  const api = await tryConnect({ ...where, data: data ?? process.env.SMELT_DATA });
  if (api) return new Client(api, { target: where.target });
  const { PrivateSandbox } = await import('../sandbox/private.ts');
  const sandbox = new PrivateSandbox({ inputBytes: 0, inBackground: true });
  const stop = (): Promise<void> => sandbox.stop();
  return new Client(await sandbox.start().catch((error) => stop().then(() => Promise.reject(error))), { stop });
}

/** A connection to a cluster, through which a program runs jobs. */
export class Client {
  readonly #api: Api;
  readonly #target?: string;
  readonly #stop?: () => Promise<void>;

  constructor(api: Api, { target, stop }: { target?: string; stop?: () => Promise<void> }) {
    this.#target = target;
    this.#api = api;
    this.#stop = stop;
  }

  /**
   * Runs a built-in, a published name or a blueprint's file. Resolves once the cluster has the input, and does not wait
   * for the result. If the input cannot be sent, the job is cancelled.
   */
  run(blueprint: 'words' | 'phrases', inputs: Inputs, options?: RunOptions): Promise<Job<string, number>>;
  run<K = Key, V = Value>(blueprint: string | URL, inputs?: Inputs, options?: RunOptions): Promise<Job<K, V>>;
  async run(name: string | URL, inputs: Inputs = [], options: RunOptions = {}): Promise<Job<unknown, unknown>> {
    const { params = {}, sideFiles = [], overrides, skipBad, chunkSize, balancer, inPlace, signal } = options;
    const api = this.#api;
    const param = Object.entries(params).flatMap(([key, value]): [string, string][] =>
      value === undefined ? [] : [[key, String(value)]],
    );
    const path = name instanceof URL ? fileURLToPath(name) : name;
    const blueprint = await findBlueprint(path, api, { overrides, sideFile: [...sideFiles] });
    const { descriptor } = blueprint;
    if (runsUntilClosed(descriptor, checkParams(descriptor, param))) {
      throw new UsageError(
        `${descriptor.name} would run until it is closed. Give it an end, with params: { ticks: N }.`,
      );
    }
    const { files, from, places: inputPlaces } = await sortInputs(inputs, inputsOf(descriptor));
    const places = placeQuery(inputPlaces, outputsOf(descriptor, options), { ...options, target: this.#target });
    signal?.throwIfAborted();

    const started = await startJob(api, blueprint, files, {
      param,
      skipBad,
      chunkSize,
      balancer,
      places,
      from,
      copy: !inPlace,
    });
    const job = new Job(api, started.job.id);
    // A job that cannot be cancelled has ended, or its cluster is out of reach. Whoever waits for it learns which.
    const cancel = (): Promise<void> => job.cancel().catch(() => {});
    try {
      await started.send?.(signal ?? new AbortController().signal).catch((error) => ignoreIfEnded(api, job.id, error));
      signal?.throwIfAborted();
    } catch (error) {
      await cancel();
      throw error;
    }
    signal?.addEventListener('abort', cancel, { once: true });
    return job;
  }

  /** Finds a job by its id. */
  async job<K = Key, V = Value>(id: string): Promise<Job<K, V>> {
    return new Job(this.#api, (await this.#api.json<JobView>('GET', jobPath(id))).id);
  }

  /** Stops a private sandbox, and removes its jobs. Jobs on any other cluster go on. */
  async close(): Promise<void> {
    await this.#stop?.();
  }
}

function outputsOf(descriptor: Descriptor, { output = {} }: RunOptions): { result: string; place: string }[] {
  if (typeof output !== 'string') return Object.entries(output).map(([result, place]) => ({ result, place }));
  const [result, ...others] = resultsOf(descriptor);
  if (others.length === 0) return [{ result, place: output }];
  throw new UsageError(`Say which result goes where, as in output: { ${result}: PLACE }.`);
}
