import { JOB_STATES, type JobSummary, versionedName } from '../../shared/jobs/view.ts';
import type { Caller } from '../../shared/model/access.ts';
import type { Store } from '../../shared/store/store.ts';
import { listJobs } from '../api/history.ts';
import type { Address } from './address.ts';
import { count } from './format.ts';
import { describeJob } from './job/frame.ts';

export async function historyPage(store: Store, caller: Caller, address: Address, now: number): Promise<object> {
  const search = address.get('search');
  const state = JOB_STATES.find((each) => each === address.get('state'));
  const after = address.get('after') || undefined;
  const { jobs, next } = await listJobs(store, caller, { search, state, after });
  const mayDelete = ({ owner }: JobSummary): boolean => caller.role === 'admin' || owner === caller.name;
  return {
    anyManageable: jobs.some(mayDelete),
    search,
    state,
    states: JOB_STATES,
    filtered: Boolean(search || state || after),
    jobs: jobs.map((job) => {
      const results = Object.values(job.results);
      const rows = results.length > 0 ? count(results.reduce((sum, result) => sum + result.rows, 0)) : '';
      return {
        ...job,
        ...describeJob(job, now),
        rows,
        versionedName: versionedName(job),
        status: job.input.arriving && !job.endedAt ? 'uploading' : job.state,
        manageable: mayDelete(job),
      };
    }),
    paged: Boolean(after || next),
    newest: after && address.with({ after: undefined }),
    older: next && address.with({ after: next }),
  };
}
