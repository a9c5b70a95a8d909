import type { ChildProcess } from 'node:child_process';
import { dirname, join } from 'node:path';
import { manifestApp, startInstance } from '../test/support/platform.ts';
import { ROOT } from '../test/support/sandbox.ts';
import type { Bench } from './case.ts';

const TOKEN = 'a-token-for-the-benchmark-only';
/** The time for which one mapper runs before the next has its turn. */
const TURN_MS = 5;

/** A model of a cluster on one machine: the apps alone on MongoDB, with mappers that can be held to a share of a core. */
export class Deployment {
  private readonly mappers: { child: ChildProcess; exited: Promise<unknown> }[] = [];
  private url = '';

  constructor(
    private readonly bench: Bench,
    private readonly mongodb: string,
  ) {}

  /** The reducer only leads. It is not slowed, so any task that it ran would flatter the figures. */
  async start(mappers: number, blueprints: readonly string[]): Promise<void> {
    this.url = `http://127.0.0.1:${(await this.startApp('web', 0, { SMELT_TOKEN: TOKEN })).port}`;
    await this.startApp('reducer', 0, { SMELT_BLUEPRINT_CAPACITY: blueprints.map((name) => `${name}=0`).join() });
    for (let index = 0; index < mappers; index++) this.mappers.push(await this.startApp('mapper', index));
  }

  async scaleDown(count: number): Promise<void> {
    const surplus = this.mappers.splice(count);
    for (const { child } of surplus) child.kill('SIGTERM');
    await Promise.all(surplus.map(({ exited }) => exited));
  }

  /** While `work` runs, each mapper is stopped except for one turn in every `turns`. */
  async withShare<Result>(turns: number, work: () => Promise<Result>): Promise<Result> {
    const { mappers } = this;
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
      env,
      onSpawn: (child) => this.bench.defer(() => child.kill('SIGKILL')),
    });
  }
}
