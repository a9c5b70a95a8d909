import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Janitor } from '../../shared/platform/janitor.ts';
import { UsageError } from '../errors.ts';
import type { AppSpec } from '../manifest/manifest.ts';
import { Container } from './container.ts';
import type { Credentials } from './environment.ts';
import { Instance, type InstanceInfo } from './instance.ts';
import { logFileName } from './logs.ts';
import { freePort } from './ports.ts';

export interface SandboxOptions {
  apps: AppSpec[];
  credentials: Credentials;
  logFolder: string;
  janitor: Janitor;
  /** Instances that have started do not keep this process alive. The janitor ends them when it exits. */
  inBackground?: boolean;
  /** An app's routes, with no scheme. */
  urisOf(app: string): string[];
  onCrash(message: string): void;
}

/** The instances of a manifest's apps, on this machine. */
export class Sandbox {
  readonly #options: SandboxOptions;
  readonly #instances: Map<string, Instance[]>;
  readonly #stopping = new Set<Promise<void>>();

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#instances = new Map(options.apps.map(({ name }) => [name, []]));
    mkdirSync(options.logFolder, { recursive: true, mode: 0o700 });
  }

  get instances(): InstanceInfo[] {
    return [...this.#instances.values()].flat().map(({ info }) => info);
  }

  runningPorts(app: string): number[] {
    const instances = this.#instances.get(app) ?? [];
    return instances.flatMap(({ info: { state, port } }) => (state === 'running' && port ? [port] : []));
  }

  adopterAt(app: string, port: number): Container | undefined {
    const containers = this.#instances.get(app)?.map(({ container }) => container);
    return containers?.find((container) => container?.port === port && container.hasChannel);
  }

  /** Resolves once every instance has joined. */
  async start(): Promise<void> {
    await Promise.all(this.#options.apps.map(({ name, instances }) => this.scale(name, instances)));
  }

  /** Like `cf scale`, it starts the new indexes or stops the highest. Resolves once they have joined or ended. */
  async scale(name: string, count: number, graceMs?: number): Promise<void> {
    const app = this.#options.apps.find((each) => each.name === name);
    const instances = this.#instances.get(name);
    if (!app || !instances) {
      throw new UsageError(`There is no app named ${name}. Choose from: ${[...this.#instances.keys()].join(', ')}.`);
    }
    const changes = instances.splice(count).map((instance) => {
      const stopped = instance.stop(graceMs).finally(() => this.#stopping.delete(stopped));
      this.#stopping.add(stopped);
      return stopped;
    });
    while (instances.length < count) {
      const instance = this.#launch(app, instances.length);
      instances.push(instance);
      changes.push(instance.started);
    }
    await Promise.all(changes);
  }

  async stop(graceMs?: number): Promise<void> {
    await Promise.all([...this.#stopping, ...this.#options.apps.map(({ name }) => this.scale(name, 0, graceMs))]);
  }

  #launch(app: AppSpec, index: number): Instance {
    const { credentials, logFolder, janitor, inBackground, urisOf, onCrash } = this.#options;
    const logFile = join(logFolder, logFileName(app.name, index));
    const launch = async (): Promise<Container> => {
      const placement = { index, port: await freePort(), uris: urisOf(app.name), credentials };
      const container = new Container(app, placement, logFile, janitor);
      if (inBackground) void container.started.then(() => container.unref());
      return container;
    };
    return new Instance({ app: app.name, index, logFile, launch, onCrash });
  }
}
