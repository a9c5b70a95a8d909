import { setTimeout as sleep } from 'node:timers/promises';
import type { App, RoutedApp, Stop } from '../model/app.ts';
import { findBinding, findBlobsBinding, findConnections } from '../platform/binding.ts';
import { messageOf } from '../platform/errors.ts';
import { type AppName, isRouted, readInstance, SetupError } from '../platform/instance.ts';
import { createLog } from '../platform/log.ts';
import { scrub, serverSecrets } from '../platform/secrets.ts';
import { readSettings, secretSettings } from '../platform/settings.ts';
import { Standby } from '../platform/standby.ts';
import { withBlobsIn } from '../store/in-bucket.ts';
import { openStore } from '../store/open.ts';
import { StoreError } from '../store/store.ts';

/** Cloud Foundry sends SIGKILL 10 s after SIGTERM. */
const STOP_LIMIT_MS = 8500;

/**
 * Takes the platform's variables, Smelt's own and any URI with a password out of the process's environment. A thread that a
 * blueprint starts could otherwise list them in a diagnostic report.
 */
function forgetVariables(): void {
  for (const [name, value = ''] of Object.entries(process.env)) {
    if (/^(VCAP|CF|SMELT)_/.test(name) || scrub(value) !== value) delete process.env[name];
  }
}

/**
 * Runs an app, and is all that its `main.ts` calls. `start` returns a stop function. On SIGTERM that function runs, and
 * the process then exits with code 0.
 */
export function runApp(name: 'web' | 'notifier', start: (app: RoutedApp) => Promise<Stop>): void;
export function runApp(name: AppName, start: (app: App) => Promise<Stop>): void;
export function runApp(name: AppName, start: (app: RoutedApp) => Promise<Stop>): void {
  let log = createLog({ level: 'info', fields: { app: name } });
  let running: Promise<Stop> | undefined;
  let standby: Standby | undefined;
  let started = false;
  let stopping = false;

  const crash = (error: unknown): never => {
    if (error instanceof SetupError || error instanceof StoreError) log.fatal(error.message);
    else log.fatal({ err: error }, `The ${name} instance failed: ${messageOf(error)}`);
    process.exit(stopping ? 0 : 1);
  };

  // A start waits for a database that is down: Cloud Foundry may take 16 minutes to restart an app that exits.
  const keepTrying = (outage: StoreError): boolean => {
    if (started) return false;
    log.warn(`${outage.message} Trying again.`);
    standby?.reportOutage();
    return true;
  };

  const boot = async (): Promise<void> => {
    const settings = readSettings(process.env);
    const instance = readInstance(process.env);
    const binding = findBinding(process.env);
    const connections = findConnections(process.env);
    const bucket = findBlobsBinding(process.env);
    const servers = [...connections.values(), ...(bucket ? [bucket] : [])];
    const secrets = [...secretSettings(settings), ...servers.flatMap(serverSecrets)];
    forgetVariables();
    log = createLog({ level: settings.logLevel, fields: { app: name, index: instance.index }, secrets });
    if (isRouted(name)) standby = await Standby.listen(name, instance);
    const opened = await openStore(binding, {
      queueBytes: settings.queueBytes,
      instance: `${name}/${instance.index}`,
      keepTrying,
    });
    const store = await withBlobsIn(opened, bucket, { keepTrying });
    running = start({
      name,
      instance,
      settings,
      log,
      store,
      connections,
      listen: async (server) => standby?.handOver(server, instance),
    });
    await running;
    started = true;
    log.info({ store: store.kind }, 'Started');
    if (process.connected) process.send?.('ready');
  };

  // The store is left open: all that was acknowledged is safe, and closing it could wait on a server that is down.
  const shutDown = async (signal: string): Promise<void> => {
    if (stopping) return;
    stopping = true;
    log.info({ signal }, 'Stopping');
    const stopped = running?.then((stop) => stop());
    if ((await Promise.race([stopped, sleep(STOP_LIMIT_MS, 'late')])) === 'late') {
      log.warn('Not all work was handed back in time. Other instances will redo it.');
    }
    process.exit(0);
  };

  process.on('uncaughtException', crash).on('SIGTERM', shutDown).on('SIGINT', shutDown);
  // Only the sandbox gives its instances an IPC channel. It closes whenever the sandbox ends, even by a crash.
  process.on('disconnect', () => process.exit(0));
  if (process.connected === false) process.exit(0);
  boot().catch(crash);
}
