// A lookup is a child job whose result fills one card of a page. The template `lookup` shows it until it is done.
import { builtinDescriptor } from '../../../shared/blueprints/builtins/index.ts';
import type { Job } from '../../../shared/model/job.ts';
import { type ChildWork, childJob } from '../../api/child-job.ts';
import type { Asker } from '../../api/route.ts';
import { SortedRows } from '../result/sorted-rows.ts';

export interface Lookup {
  /** Set once it is done. */
  done?: { id: string; rows: SortedRows; exportUrl: string };
  /** Set while it is at work, or waits for its turn. */
  pending?: { watch: string; percent?: number; waitingFor?: string };
  /** Why it cannot be done. */
  problem?: string;
}

export async function lookUp(asker: Asker, job: Job, work: ChildWork): Promise<Lookup> {
  const { id = job.id, view, table, problem } = await childJob(asker, job, work);
  if (table) {
    const exportUrl = `/api/jobs/${id}/result?download=true`;
    return { done: { id, rows: new SortedRows(asker.web.store.blobs, table), exportUrl } };
  }
  // A page may need more lookups than its owner may run at once. They then take turns.
  if (problem?.code === 'too-many-jobs') return { pending: { watch: id, waitingFor: problem.message } };
  if (problem?.code === 'input-gone')
    return { problem: 'The input is no longer kept. Start a new job with the same files to see this.' };
  if (problem) return { problem: problem.message };
  const fraction = view?.progress?.fraction;
  const waitingFor = view?.progress && view.attempts.length === 0 ? view.waitingFor : undefined;
  return { pending: { watch: id, percent: fraction ? 100 * fraction : undefined, waitingFor } };
}

/** Runs a built-in over the input of a job of one step, with the job's own parameters where it has the same ones. */
export function lookUpInInput(
  asker: Asker,
  job: Job,
  blueprint: string,
  given: Record<string, string | undefined> = {},
): Promise<Lookup> {
  const declared = builtinDescriptor(blueprint)?.steps[blueprint].params ?? {};
  const params = Object.entries({ ...Object.values(job.params)[0], ...given })
    .filter(([name, value]) => Object.hasOwn(declared, name) && value !== undefined)
    .map(([name, value]) => [name, String(value)]);
  return lookUp(asker, job, { blueprint, params: Object.fromEntries(params) });
}

/** The model of a card: its lookup, and once that is done, what `show` makes of the rows. */
export async function cardOf(
  lookup: Lookup | Promise<Lookup>,
  show: (rows: SortedRows) => Promise<object>,
): Promise<object> {
  const { done, ...rest } = await lookup;
  return done ? { done: true, exportUrl: done.exportUrl, ...(await show(done.rows)) } : rest;
}
