import type { Status } from './status.ts';
import type { JobView } from './view.ts';

/** What `POST /api/tickets` answers. Connect with `io(url, { path, transports: ['websocket'], auth: { ticket } })`. */
export interface Admission {
  /** The notifier's origin; null until one has published its route. */
  url: string | null;
  path: string;
  /** A ticket is valid for a minute, so fetch a new one for each connection. */
  ticket: string;
}

/**
 * The notifier answers each of these at once with the current state, and again whenever it changes. Send them again
 * after a reconnection.
 */
export interface ClientEvents {
  'watch-job'(id: string): void;
  'watch-cluster'(): void;
}

export interface ServerEvents {
  job(view: JobView): void;
  /** There is no such job, or no longer. */
  'job-gone'(id: string): void;
  cluster(status: Status): void;
}
