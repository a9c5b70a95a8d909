import assert from 'node:assert/strict';
import type { ChildProcess } from 'node:child_process';
import { dirname, join } from 'node:path';
import type { JobView } from '../shared/jobs/view.ts';
import { manifestApp, startInstance } from '../test/support/platform.ts';
import { ROOT } from '../test/support/sandbox.ts';
import type { Bench } from './case.ts';
import { reserveCore } from './cores.ts';
import { holdToShares } from './cpu-quota.ts';
import { cpuMs, sum, untilQuiet } from './measure.ts';

const TOKEN = 'a-token-for-the-benchmark-only';
/** The server sweeps up after each run, and is never wholly idle. */
const QUIET = { ms: 500, cores: 0.5 };
const LOG_END_LENGTH = 4000;

interface Instance {
  child: ChildProcess;
  exited: Promise<unknown>;
}

async function stopAll(instances: Instance[]): Promise<void> {
  for (const { child } of instances) child.kill('SIGTERM');
  await Promise.all(instances.map(({ exited }) => exited));
}

/** A model of a cluster on one machine: the apps alone on MongoDB, with mappers that can be held to a share of a core. */
export class Deployment {
  private readonly mappers: Instance[] = [];
  private readonly others: Instance[] = [];
  private url = '';

  /** `share` is the part of a core that each mapper has within `withShare`. */
  constructor(
    private readonly bench: Bench,
    private readonly mongodb: string,
    readonly share: number,
    private readonly connections?: Record<string, object>,
  ) {}

  /** The reducer only leads. It is not slowed, so any task that it ran would flatter the figures. */
  async start(mappers: number, blueprints: readonly string[]): Promise<void> {
    const web = await this.startApp('web', 0, { SMELT_TOKEN: TOKEN });
    this.url = `http://127.0.0.1:${web.port}`;
    const noTasks = { SMELT_BLUEPRINT_CAPACITY: blueprints.map((name) => `${name}=0`).join() };
    this.others.push(web, await this.startApp('reducer', 0, noTasks));
    for (let index = 0; index < mappers; index++) this.mappers.push(await this.startApp('mapper', index));
  }

  scaleDown(count: number): Promise<void> {
    return stopAll(this.mappers.splice(count));
  }

  async stop(): Promise<void> {
    await this.scaleDown(0);
    await stopAll(this.others.splice(0));
  }

  /**
   * While `work` runs, each mapper of the deployments is held to its share of a core. The mappers and the benchmark have
   * one core between them, and the servers have the others, so that a busy server takes no time from a mapper.
   */
  static async withShare<Result>(deployments: readonly Deployment[], work: () => Promise<Result>): Promise<Result> {
    await untilQuiet(QUIET);
    const held = deployments.flatMap(({ mappers, share }) => mappers.map(({ child }) => ({ child, share })));
    const releaseCore = reserveCore([process.pid, ...held.map(({ child }) => child.pid as number)]);
    const liftQuotas = holdToShares(held);
    try {
      return await work();
    } finally {
      liftQuotas();
      releaseCore();
    }
  }

  /** The CPU time that its mappers have used. */
  get mapperCpuMs(): number {
    return sum(this.mappers.map(({ child }) => cpuMs(child.pid as number)));
  }

  /** Starts a job, and waits for it to succeed. It asks again and again, since `fetch` gives up on an answer after five minutes. */
  async run(path: string, body?: FormData): Promise<JobView> {
    let job = (await (await this.api('POST', path, body)).json()) as JobView;
    while (job.endedAt === undefined)
      job = (await (await this.api('GET', `/jobs/${job.id}?wait=true&timeout=60`)).json()) as JobView;
    assert.equal(job.state, 'done', job.failure?.message);
    return job;
  }

  async api(method: string, path: string, body?: FormData): Promise<Response> {
    const response = await fetch(`${this.url}/api${path}`, {
      method,
      body,
      headers: { authorization: `Bearer ${TOKEN}` },
    });
    if (!response.ok) throw new Error(`${method} ${path} answered ${await response.text()}`);
    return response;
  }

  /** An instance that ends unasked spoils the figures, so its last words are printed. */
  private async startApp(name: string, index: number, env?: Record<string, string>): ReturnType<typeof startInstance> {
    const instance = await startInstance(name, index, {
      home: join(ROOT, manifestApp(name).path),
      nodeFolder: dirname(process.execPath),
      mongodb: this.mongodb,
      connections: this.connections,
      env,
      onSpawn: (child) => this.bench.defer(() => child.kill('SIGKILL')),
    });
    instance.child.on('exit', (status, signal) => {
      if (![...this.mappers, ...this.others].includes(instance) || signal === 'SIGKILL') return;
      console.error(
        `${name}/${index} ended unasked, with ${signal ?? status}:\n${instance.log.slice(-LOG_END_LENGTH)}`,
      );
    });
    return instance;
  }
}
