import { isDeepStrictEqual } from 'node:util';
import { pauseOf } from '../../shared/jobs/view.ts';
import { type Job, jobs } from '../../shared/model/job.ts';
import { countOf, mergeStats, SKIP_ALL } from '../../shared/model/task-stats.ts';
import { planOf } from '../../shared/planner/plan.ts';
import { update } from '../../shared/store/update.ts';
import { HttpError } from './http-error.ts';
import { readLedger, stoppedProblem, tellLeader } from './job-records.ts';
import { JOB_OPTIONS, planJob, skipBad } from './new-job.ts';
import { type Call, flag, option, type Parsed, wholeNumber } from './route.ts';

export const RESUME_OPTIONS = {
  'skip-bad': option(skipBad, 'How many more bad records to pass over, or `all`.'),
  'drop-batch': option(flag, 'Leaves out the batch that the stream paused before.'),
  batch: option(wholeNumber(1), 'Refuses unless the stream paused before this batch, which makes a repeat safe.'),
  blueprint: JOB_OPTIONS.blueprint,
};

type ResumeCall = Call<Parsed<typeof RESUME_OPTIONS>>;

/** Answers a stream's pause, and gives the job as it then is. With no option, it tries again on the latest version. */
export async function resumeStream(call: ResumeCall): Promise<Job> {
  const { web, query, caller } = call;
  const job = call.job();
  const ledger = await readLedger(web.store, job.id);
  const pause = pauseOf(job, ledger);
  const notPaused = new HttpError(409, 'not-paused', `Job ${job.id} is not paused there. Look at its state again.`);
  if (!ledger || !pause || (query.batch ?? pause.batch) !== pause.batch) {
    throw stoppedProblem(job, ledger, 409) ?? notPaused;
  }
  const { 'skip-bad': more, 'drop-batch': drops } = query;
  if (drops && pause.batch === undefined) {
    throw new HttpError(400, 'bad-option', 'No batch is to blame for this pause. Skip bad records, or mend the code.');
  }
  const skipped = countOf(mergeStats(ledger.flow.stages.map(({ tally }) => tally)), 'skipped');
  const changes: Partial<Job> = {
    ...((query.blueprint || (more === undefined && !drops)) && (await newCode(call, job))),
    skipBad: more === undefined ? job.skipBad : Math.min(SKIP_ALL, skipped + more),
    dropBatch: drops ? pause.batch : undefined,
    resumes: (job.resumes ?? 0) + 1,
  };
  const resumed = await update(web.store.records, jobs, job.id, (stored) =>
    stored.resumes === job.resumes ? { ...stored, ...changes } : undefined,
  );
  if (!resumed) throw notPaused;
  await tellLeader(web, job.id);
  web.log.info({ by: caller.name, job: job.id, droppedBatch: changes.dropBatch }, 'Resumed a job');
  return resumed;
}

/** The parameters that give meaning to the stored keys of a step with windows. */
const WINDOW_BOUNDS = ['window', 'slide', 'session', 'time-zone'];

/** What a stream's stored state depends on: its stages, its groupings, its windows, and which steps keep only partial results. */
const layoutOf = (job: Job): unknown => [
  planOf(job).stages.map(({ parallelism: _, ...stage }) => stage),
  Object.entries(job.descriptor.topics).map(([name, { grouping }]) => [name, grouping]),
  Object.entries(job.descriptor.steps).map(([name, { onlyCombines, takesWindows }]) => [
    name,
    Boolean(onlyCombines),
    takesWindows ? WINDOW_BOUNDS.map((param) => job.params[name][param]) : [],
  ]),
];

async function newCode(call: ResumeCall, job: Job): Promise<Partial<Job>> {
  const { job: planned } = await planJob({ ...call, query: { blueprint: call.query.blueprint } }, true, job);
  if (!isDeepStrictEqual(layoutOf(planned), layoutOf(job))) {
    const cause = `That blueprint has other steps, topics or windows than job ${job.id}, so it cannot take over its state`;
    throw new HttpError(409, 'other-blueprint', `${cause}. Change only the steps' code, or start a new stream.`);
  }
  const { descriptor, params, bundle, sideFiles, published } = planned;
  return { descriptor, params, bundle, sideFiles, published };
}
