import type { App } from '../../model/app.ts';
import type { Job } from '../../model/job.ts';
import type { DataPlace, JobSecrets, ServerOf } from '../../model/place.ts';
import { deployedName } from '../../platform/instance.ts';
import { scrub, serverSecrets } from '../../platform/secrets.ts';
import { readExtent } from '../../store/extent.ts';
import { type Blobs, StoreError } from '../../store/store.ts';

export const NO_SECRETS: Readonly<JobSecrets> = { servers: [], params: {} };

/** The properties of failures, log lines and bad records that a blueprint's or a server's words end up in. */
const PROSE = ['', 'message', 'reason', 'text', 'stack'];

/** Rejects as `missing` once the job's input has been removed. */
export async function readSecrets(blobs: Blobs, { secrets }: Pick<Job, 'secrets'>): Promise<JobSecrets> {
  return secrets ? JSON.parse((await readExtent(blobs, secrets)).toString()) : NO_SECRETS;
}

/** What an instance's main thread needs in order to reach the places of one job, and to keep its secrets hidden. */
export class JobCredentials {
  readonly #hidden: string[];

  constructor(
    private readonly app: Pick<App, 'name' | 'connections'>,
    readonly secrets: JobSecrets,
  ) {
    const params = Object.values(secrets.params).flatMap((values) => Object.values(values).map(String));
    const servers = [...secrets.servers, ...app.connections.values()];
    this.#hidden = [...servers.flatMap(serverSecrets), ...params];
  }

  serverOf<Place extends DataPlace>(place: Place): ServerOf<Place> {
    const { kind, name, connection, server: index = 0 } = place;
    const server = connection === undefined ? this.secrets.servers[index] : this.app.connections.get(connection);
    if (server && 'bucket' in server === (kind === 's3')) return server as ServerOf<Place>;
    const app = deployedName(this.app.name);
    throw new StoreError(
      'unsuitable',
      `${name} needs the service ${connection}, which is not bound to ${app}. ` +
        `Run: cf bind-service ${app} ${connection}, and then: cf restart ${app}`,
    );
  }

  /** The job as its steps see it, with the values of its secret parameters in place of their masks. */
  unmasked(job: Job): Job {
    const params = Object.entries(job.params).map(([step, values]) => [
      step,
      { ...values, ...this.secrets.params[step] },
    ]);
    return { ...job, params: Object.fromEntries(params) };
  }

  /** A copy of a message, or of JSON that holds messages, such as a report or a log line, with the secrets masked. */
  scrubbed<Value>(value: Value): Value {
    if (this.#hidden.length === 0) return value;
    return JSON.parse(JSON.stringify(value), (key, item) =>
      typeof item === 'string' && PROSE.includes(key) ? scrub(item, this.#hidden) : item,
    );
  }
}
