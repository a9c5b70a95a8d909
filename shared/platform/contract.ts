// TEMPORARY: becomes app.ts. Implement it there and delete this file.
import type { Logger } from 'pino';
import type { Store } from '../store/store.ts';

export type AppName = 'web' | 'mapper' | 'reducer' | 'notifier';

export interface Instance {
  index: number;
  host: string;
  port: number;
  memoryLimitBytes: number;
  /** The app's routes, with no scheme. */
  uris: string[];
  /** Started by the sandbox, not by Cloud Foundry. */
  sandbox: boolean;
}

export interface App {
  name: AppName;
  instance: Instance;
  /** Typed from the one table of declarations in settings.ts; keys are camelCase. */
  settings: unknown;
  log: Logger;
  store: Store;
}

/** Each app's `main.ts` is one call of this. `start` returns how to stop; on SIGTERM that runs, then the exit is 0. */
export declare function runApp(name: AppName, start: (app: App) => Promise<() => Promise<void>>): void;
