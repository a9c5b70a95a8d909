import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { availableParallelism, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { Api } from '../client/api.ts';
import { unlessInterrupted } from '../interrupt.ts';
import { readManifest } from '../manifest/manifest.ts';
import { packagePath } from '../package.ts';
import { note } from '../terminal.ts';
import { configure } from './configure.ts';
import { Janitor } from './janitor.ts';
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

/** Runs `work` on a sandbox that no other command can find, and that leaves nothing behind however this process ends. */
export async function withPrivateSandbox(
  { inputBytes, mongodb }: { inputBytes: number; mongodb?: string },
  work: (api: Api) => Promise<void>,
): Promise<void> {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const mappers = Math.max(
    1,
    Math.min(availableParallelism(), MOST_MAPPERS, Math.floor(memory / MEMORY_PER_MAPPER_BYTES)),
  );
  const counts: Record<string, number> = { web: 1, reducer: 1, mapper: inputBytes < SMALL_INPUT_BYTES ? 1 : mappers };
  const token = randomBytes(24).toString('hex');
  const manifest = readManifest(packagePath('manifest.yml'));
  const apps = configure(manifest.apps, token).map((app) => ({ ...app, instances: counts[app.name] ?? 0 }));

  const folder = mkdtempSync(join(tmpdir(), 'smelt-'));
  const janitor = new Janitor(folder);
  let sandbox: Sandbox | undefined;
  let growth: NodeJS.Timeout | undefined;
  const stop = async (): Promise<void> => {
    clearTimeout(growth);
    // A database that stays must see its workers leave and its lease released.
    await sandbox?.stop(mongodb ? undefined : 0);
    await janitor.dismiss();
  };
  const run = async (): Promise<void> => {
    const credentials = await chooseStore(folder, mongodb, apps[0]);
    const own = new Sandbox({
      apps,
      credentials: 'embedded' in credentials ? { ...credentials, temporary: true } : credentials,
      logFolder: logFolder(folder),
      janitor,
      urisOf: () => [],
      onCrash: note,
    });
    sandbox = own;
    await own.start();
    // A mapper that cannot start has been reported as a crash, and the job goes on without it.
    growth = setTimeout(() => own.scale('mapper', mappers).catch(() => {}), GROW_AFTER_MS);
    // While web restarts, the port that it had refuses the call, which is then tried again.
    let port: number;
    const locate = async (): Promise<string> => {
      port = own.runningPorts('web')[0] ?? port;
      return `http://${LOOPBACK}:${port}`;
    };
    await work(new Api({ token, locate, known: true }));
  };
  await unlessInterrupted(stop, () => run().finally(stop));
}
