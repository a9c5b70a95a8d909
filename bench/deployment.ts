import type { ChildProcess } from 'node:child_process';
import { dirname, join } from 'node:path';
import { manifestApp, startInstance } from '../test/support/platform.ts';
import { ROOT } from '../test/support/sandbox.ts';
import type { Bench } from './case.ts';
import { reserveCore } from './cores.ts';

const TOKEN = 'a-token-for-the-benchmark-only';
/** One mapper runs this long before the next has its turn. It is short because a mapper that waits for the store loses its turn. */
const TURN_MS = 1;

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

  constructor(
    private readonly bench: Bench,
    private readonly mongodb: string,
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
   * While `work` runs, each mapper is stopped except for one turn in every `turns`. They have one core between them. A lone
   * mapper's threads would otherwise take several cores in its turn, and a busy server would take the turns of many.
   */
  async withShare<Result>(turns: number, work: () => Promise<Result>): Promise<Result> {
    const { mappers } = this;
    const releaseCore = reserveCore(mappers.map(({ child }) => child.pid as number));
    for (const { child } of mappers) child.kill('SIGSTOP');
    let turn = 0;
    const timer = setInterval(() => {
      mappers[turn]?.child.kill('SIGSTOP');
      turn = (turn + 1) % turns;
      mappers[turn]?.child.kill('SIGCONT');
    }, TURN_MS);
    try {
      return await work();
    } finally {
      clearInterval(timer);
      for (const { child } of mappers) child.kill('SIGCONT');
      releaseCore();
    }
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

  private startApp(name: string, index: number, env?: Record<string, string>): ReturnType<typeof startInstance> {
    return startInstance(name, index, {
      home: join(ROOT, manifestApp(name).path),
      nodeFolder: dirname(process.execPath),
      mongodb: this.mongodb,
      connections: this.connections,
      env,
      onSpawn: (child) => this.bench.defer(() => child.kill('SIGKILL')),
    });
  }
}
