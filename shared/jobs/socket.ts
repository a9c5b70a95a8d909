import type { Status } from './status.ts';
import type { JobView } from './view.ts';

/** What `POST /api/tickets` answers. Connect with `io(url, { path, transports: ['websocket'], auth: { ticket } })`. */
export interface Admission {
  /** The notifier's origin; null until one has published its route. */
  url: string | null;
  path: string;
  /** Admits for a minute, so fetch a new one for each connection. */
  ticket: string;
}

/** Each is answered at once with the true state, and again whenever that changes. Repeat them after a reconnection. */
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
