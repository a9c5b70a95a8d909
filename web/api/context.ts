import type { AccessCache } from '../../shared/jobs/access.ts';
import type { App } from '../../shared/model/app.ts';
import type { Watcher } from './watcher.ts';

/** What every route works with. */
export interface Web extends App {
  watcher: Watcher;
  accessCache: AccessCache;
  /** Signs the notifier's tickets. */
  signingKey: string;
  /** Answers given, by method, route and status. */
  traffic: Map<string, { labels: Record<string, string>; count: number; seconds: number }>;
}
