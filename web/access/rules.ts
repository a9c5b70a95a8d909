import { mayManage, mayRead } from '../../shared/jobs/access.ts';
import { type Caller, TOKEN_ROLES, type TokenRole } from '../../shared/model/access.ts';
import type { Job } from '../../shared/model/job.ts';
import type { Store } from '../../shared/store/store.ts';
import type { Web } from '../api/context.ts';
import { HttpError } from '../api/http-error.ts';
import { findJob, noSuchJob } from '../api/job-records.ts';

/**
 * Who may call a route or see a page. A role admits itself and those above it. The other two are about the job that
 * `:id` names: `job-reader` admits whoever may see it, and `job-owner` its owner and the admins.
 */
export type Access = TokenRole | 'job-reader' | 'job-owner';

export const hasRole = ({ role }: Caller, least: TokenRole): boolean =>
  TOKEN_ROLES.includes(least) && TOKEN_ROLES.indexOf(role) >= TOKEN_ROLES.indexOf(least);

export function requireRole(caller: Caller, least: TokenRole, subject = 'This'): void {
  if (hasRole(caller, least)) return;
  const message = `${subject} needs the role ${least}, and the token ${caller.name} has the role ${caller.role}. Ask an admin.`;
  throw new HttpError(403, 'forbidden', message);
}

/** The names of the connections that a caller may use. */
export async function connectionsFor({ accessCache, connections }: Web, caller: Caller): Promise<string[]> {
  if (caller.role === 'admin') return [...connections.keys()];
  const token = await accessCache.find(({ tokens }) => tokens.find(({ id }) => id === caller.id));
  return token?.connections ?? [];
}

/** Refuses a place that the caller may not use. One with no `connection` is given by URL. */
export async function requireConnection(web: Web, caller: Caller, connection: string | undefined): Promise<void> {
  if (connection === undefined) return requireRole(caller, 'admin', 'A place that is given by URL');
  if (caller.role === 'admin' || (await connectionsFor(web, caller)).includes(connection)) return;
  const message = `The token ${caller.name} has not been granted the connection ${connection}. Ask an admin.`;
  throw new HttpError(403, 'forbidden', message);
}

/** A job that the caller may not see is refused exactly as one that does not exist. */
export async function findReadableJob(store: Store, caller: Caller, id: string): Promise<Job> {
  const job = await findJob(store, id);
  if (!mayRead(caller, job)) throw noSuchJob(id);
  // A child holds its parents' data, so it is no more visible than they are.
  for (const parent of job.child?.parents ?? []) {
    await findReadableJob(store, caller, parent).catch((error) => {
      throw error instanceof HttpError ? noSuchJob(id) : error;
    });
  }
  return job;
}

/** Refuses a caller whom the rule does not admit, as any unknown rule does. A rule about a job gives that job. */
export async function authorize(store: Store, caller: Caller, access: Access, id = ''): Promise<Job | undefined> {
  if (access !== 'job-reader' && access !== 'job-owner') return void requireRole(caller, access);
  const job = await findReadableJob(store, caller, id);
  if (access === 'job-reader' || mayManage(caller, job)) return job;
  throw new HttpError(403, 'forbidden', `Job ${id} is shared for reading. Only its owner or an admin may do this.`);
}
