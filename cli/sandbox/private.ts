import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { availableParallelism, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { BLOBS_SERVICE_NAME } from '../../shared/platform/binding.ts';
import { Janitor } from '../../shared/platform/janitor.ts';
import { Api } from '../client/api.ts';
import { packagePath } from '../client/package.ts';
import { CommandError } from '../errors.ts';
import { readManifest } from '../manifest/manifest.ts';
import { configure } from './configure.ts';
import { logFolder } from './logs.ts';
import { LOOPBACK } from './ports.ts';
import { Sandbox } from './sandbox.ts';
import { chooseStore } from './store.ts';

/** Below this, more mappers take longer to start than they save. */
const SMALL_INPUT_BYTES = 8 << 20;
/** A job that lasts this long gets every mapper, whatever its input's size. */
const GROW_AFTER_MS = 400;
const MOST_MAPPERS = 16;
const MEMORY_PER_MAPPER_BYTES = 768 << 20;

export interface PrivateOptions {
  /** Decides how many mappers start at once. */
  inputBytes: number;
  mongodb?: string;
  /** It does not keep this process alive. */
  inBackground?: boolean;
  onCrash?(message: string): void;
}

/** A sandbox that no other command can find, and that leaves nothing behind however this process ends. */
export class PrivateSandbox {
  readonly #options: PrivateOptions;
  readonly #folder = mkdtempSync(join(tmpdir(), 'smelt-'));
  readonly #janitor = new Janitor(this.#folder);
  #sandbox?: Sandbox;
  #growth?: NodeJS.Timeout;
  #isStopped = false;

  constructor(options: PrivateOptions) {
    this.#options = options;
  }

  /** Call `stop` afterwards, even if this rejects. */
  async start(): Promise<Api> {
    const { inputBytes, mongodb, inBackground, onCrash = () => {} } = this.#options;
    const mappers = mostMappers();
    const counts: Record<string, number> = { web: 1, reducer: 1, mapper: inputBytes < SMALL_INPUT_BYTES ? 1 : mappers };
    const token = randomBytes(24).toString('hex');
    const manifest = readManifest(packagePath('manifest.yml'));
    const apps = configure(manifest.apps, token).map((app) => ({ ...app, instances: counts[app.name] ?? 0 }));
    // A store that is deleted afterwards must leave nothing in a bucket.
    if (!mongodb) for (const { connections } of apps) delete connections?.[BLOBS_SERVICE_NAME];
    const credentials = await chooseStore(this.#folder, mongodb, apps[0]);
    const sandbox = new Sandbox({
      apps,
      credentials: 'embedded' in credentials ? { ...credentials, temporary: true } : credentials,
      logFolder: logFolder(this.#folder),
      janitor: this.#janitor,
      inBackground,
      urisOf: () => [],
      onCrash,
    });
    this.#sandbox = sandbox;
    await sandbox.start();
    // A mapper that cannot start has been reported as a crash, and the job goes on without it.
    this.#growth = setTimeout(() => sandbox.scale('mapper', mappers).catch(() => {}), GROW_AFTER_MS).unref();
    // While web restarts, the port that it had refuses the call, which is then tried again.
    let port: number;
    const locate = async (): Promise<string> => {
      if (this.#isStopped)
        throw new CommandError('The private sandbox has been closed, and its jobs have gone with it.');
      port = sandbox.runningPorts('web')[0] ?? port;
      return `http://${LOOPBACK}:${port}`;
    };
    return new Api({ token, locate, known: true });
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#growth);
    // A database that stays must see its workers leave and its lease released.
    await this.#sandbox?.stop(this.#options.mongodb ? undefined : 0);
    await this.#janitor.dismiss();
  }
}

function mostMappers(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return Math.max(1, Math.min(availableParallelism(), MOST_MAPPERS, Math.floor(memory / MEMORY_PER_MAPPER_BYTES)));
}
