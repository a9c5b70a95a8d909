import type { Server } from 'node:http';
import type { Connections } from '../platform/binding.ts';
import type { AppName, Instance } from '../platform/instance.ts';
import type { Logger } from '../platform/log.ts';
import type { Settings } from '../platform/settings.ts';
import type { Store } from '../store/store.ts';

export interface App {
  name: AppName;
  instance: Instance;
  settings: Settings;
  log: Logger;
  store: Store;
  connections: Connections;
}

/** An app with a route. */
export interface RoutedApp extends App {
  /** Makes `server` the one that answers on the instance's port. */
  listen(server: Server): Promise<void>;
}

export type Stop = () => Promise<void>;
