import type { Entry } from '../../../shared/connectors/upload/input-log.ts';
import { updateCatalog } from '../../../shared/jobs/catalog.ts';
import { removeJob } from '../../../shared/jobs/cleanup.ts';
import { discardDrafts } from '../../../shared/jobs/drafts.ts';
import { stopJob } from '../../../shared/jobs/stop.ts';
import { hasEnded, JOB_STATES } from '../../../shared/jobs/view.ts';
import { type Job, jobs } from '../../../shared/model/job.ts';
import { progress } from '../../../shared/model/messages.ts';
import { isStoreFull } from '../../../shared/store/store.ts';
import { update } from '../../../shared/store/update.ts';
import { BODY_TYPES, type Body, declaredBytes, readBody } from '../../input/body.ts';
import { startStream } from '../../input/stream.ts';
import { uploadWhole } from '../../input/upload.ts';
import { listJobs, readLog } from '../history.ts';
import { HttpError } from '../http-error.ts';
import { noSuchJob, readLedger, tellLeader } from '../job-records.ts';
import { makeOnce, ONCE_HEADERS } from '../make-once.ts';
import { JOB_FAMILIES, JOB_OPTIONS, planJob, saveRerun } from '../new-job.ts';
import { INPUT_PLACE_OPTIONS } from '../places.ts';
import { copyResult, FROM_OPTION, findResults, mustCopy, withResultInputs } from '../result-inputs.ts';
import { chooseResult } from '../results.ts';
import { type Call, flag, oneOf, option, type Route, route, text, typed, wholeNumber } from '../route.ts';
import { awaitJob, RAW_OPTIONS, sendNewJob, WAIT, waitFor } from './common.ts';
import { ROW_OPTIONS, ROW_TYPES, sendRows } from './results.ts';

/** How long a request to stop a job waits for the leader to do so. */
const STOP_WAIT_MS = 3000;

const create = route({
  id: 'createJob',
  method: 'post',
  path: '/jobs',
  access: 'runner',
  summary: 'Makes a job. The body, raw or multipart, is its input.',
  query: {
    ...JOB_OPTIONS,
    ...WAIT,
    ...INPUT_PLACE_OPTIONS,
    ...RAW_OPTIONS,
    ...ROW_OPTIONS,
    format: option(
      oneOf(['jsonl', 'csv', 'tsv']),
      'Waits for the job to end, and answers with its rows in this format.',
    ),
    open: option(flag, 'Leaves the input open. A body, if there is one, is the first batch.'),
    ...FROM_OPTION,
  },
  families: JOB_FAMILIES,
  headers: ONCE_HEADERS,
  body: BODY_TYPES,
  gives: ['JobView', ...ROW_TYPES],
  answers: { 200: 'The job, which has ended; or with `format`, its rows.', 201: 'The job.' },
  async handle(call) {
    const { web, request, query } = call;
    const { open = false, wait, format } = query;
    if (open && (wait || format)) {
      const remedy = wait
        ? 'Leave out wait=true here, and give it to the close'
        : 'Leave out format, and ask for its result';
      throw new HttpError(400, 'bad-option', `An open job does not end until it is closed. ${remedy}.`);
    }
    const stray = format ? undefined : Object.keys(ROW_OPTIONS).find((name) => name in query);
    if (stray)
      throw new HttpError(400, 'bad-option', `${stray} is for an answer of rows. Add format=jsonl or format=csv.`);
    const planned = await planJob(call, open);
    if (format) chooseResult(planned.job, query.result);
    const hasBody = declaredBytes(request) !== 0;
    const results = await findResults(call, planned.job, hasBody ? {} : query);
    const copies = mustCopy(planned.job, results) && results.length === 1 && !hasBody;
    if (!copies) planned.job = withResultInputs(planned.job, results);
    let entry: Entry | undefined;
    const job = await makeOnce(call, planned, async (job, allowance) => {
      const take = async (offered: Body): Promise<void> => {
        const body = await allowance.admit(offered);
        if (job.stream) await startStream(web, job, body, open);
        else entry = await uploadWhole(web, job, body);
      };
      await (copies ? copyResult(web.store, job, results[0], take) : take(readBody(request, job.descriptor, query)));
    });
    if (!format) return sendNewJob(call, job, wait, entry);
    call.response.location(`/api/jobs/${job.id}`);
    await sendRows(call, job, await waitFor(call, job, { isNew: entry !== undefined }));
  },
});

const rerun = route({
  id: 'rerunJob',
  method: 'post',
  path: '/jobs/:id/rerun',
  access: 'job-owner',
  summary: 'Makes a job over the same input, with these options laid over the earlier ones.',
  query: {
    ...JOB_OPTIONS,
    ...WAIT,
    open: option(flag, 'Leaves the input of a stream open, so that its sources go on.'),
    reset: option(flag, 'Parameters and options that are left out take their defaults, not the earlier values.'),
  },
  families: JOB_FAMILIES,
  headers: ONCE_HEADERS,
  gives: ['JobView'],
  answers: { 200: 'The new job, which has ended.', 201: 'The new job.' },
  async handle(call) {
    const earlier = call.job();
    const { open, wait } = call.query;
    if (open && (wait || !earlier.stream)) {
      throw new HttpError(400, 'bad-option', 'open=true is for the rerun of a stream, and cannot go with wait=true.');
    }
    const planned = await planJob(call, open ?? false, earlier);
    const job = await makeOnce(call, planned, (job) => saveRerun(call.web, job, earlier, open));
    await sendNewJob(call, job, wait);
  },
});

const list = route({
  id: 'listJobs',
  method: 'get',
  path: '/jobs',
  access: 'viewer',
  summary: 'Lists jobs, newest first.',
  query: {
    search: option(typed, 'Text to find in an id, a blueprint or a file name.'),
    state: option(oneOf(JOB_STATES), 'Only jobs in this state.'),
    limit: option(wholeNumber(1, 1000), 'The most jobs to give; 50 by default.'),
    after: option(text, 'The `next` of the page before.'),
  },
  gives: ['JobPage'],
  answers: { 200: '{jobs, next?}' },
  handle: async ({ web, caller, query, response }) => response.json(await listJobs(web.store, caller, query)),
});

const get = route({
  id: 'getJob',
  method: 'get',
  path: '/jobs/:id',
  access: 'job-reader',
  summary: 'Gives a job.',
  query: {
    ...WAIT,
    through: option(wholeNumber(0), 'Answers once the results cover this many batches, or the job has ended.'),
    timeout: option(wholeNumber(0, 86_400), 'The most seconds to wait. The job is then given as it stands.'),
  },
  gives: ['JobView'],
  answers: { 200: 'The job.' },
  async handle(call) {
    const { wait, through, timeout } = call.query;
    const job = call.job();
    const waits = wait || through !== undefined;
    call.response.json(await awaitJob(call, job, { through, timeoutMs: waits ? timeout && timeout * 1000 : 0 }));
  },
});

async function stop({ web, caller }: Call, job: Job): Promise<Job> {
  if (hasEnded((await readLedger(web.store, job.id))?.state ?? 'running')) return job;
  await stopJob(web.store, job.id, 'cancelled');
  web.log.info({ by: caller.name, job: job.id }, 'Cancelled a job');
  return { stop: 'cancelled', ...job };
}

const cancel = route({
  id: 'cancelJob',
  method: 'post',
  path: '/jobs/:id/cancel',
  access: 'job-owner',
  summary: 'Ends a job. One that has ended stays as it is.',
  gives: ['JobView'],
  answers: { 200: 'The job. It is `stopping` if no leader has ended it yet.' },
  async handle(call) {
    const job = await stop(call, call.job());
    const view = await awaitJob(call, job, { timeoutMs: STOP_WAIT_MS });
    await discardNow(call, job);
    call.response.json(view);
  },
});

/** The leader removes a job's drafts too, but a private sandbox stops before it would, and a deleted job has no record. */
async function discardNow({ web }: Call, job: Job): Promise<void> {
  const ledger = job.places?.outputs.length ? await readLedger(web.store, job.id) : undefined;
  if (ledger) await discardDrafts(web, job, ledger);
}

function ignoreFull(error: unknown): void {
  if (!isStoreFull(error)) throw error;
}

const remove = route({
  id: 'deleteJob',
  method: 'delete',
  path: '/jobs/:id',
  access: 'job-owner',
  summary: 'Cancels a job and removes all its data.',
  answers: { 204: 'It is gone.' },
  async handle(call) {
    const { web, response } = call;
    const job = call.job();
    // Deleting is the remedy for a full store, so it goes on without the writes that such a store refuses.
    await stop(call, job)
      .then((stopped) => awaitJob(call, stopped, { timeoutMs: STOP_WAIT_MS }))
      .catch(ignoreFull);
    await discardNow(call, job);
    await removeJob(web.store, job.id);
    await tellLeader(web, job.id);
    await web.store.queues.publish(progress, { type: 'job', job: job.id, settled: true }).catch(ignoreFull);
    web.log.info({ by: call.caller.name, job: job.id }, 'Deleted a job');
    response.status(204).end();
  },
});

const log = route({
  id: 'getJobLog',
  method: 'get',
  path: '/jobs/:id/logs',
  access: 'job-reader',
  summary: 'Gives what the blueprint printed, oldest first.',
  query: { step: option(text, "Only this step's lines."), after: option(text, 'The `after` of the page before.') },
  gives: ['LogPage'],
  answers: { 200: '{lines, after?, more}' },
  handle: async ({ web, job, query, response }) => response.json(await readLog(web.store, job().id, query)),
});

const sharing = (shared: boolean): Route =>
  route({
    id: shared ? 'shareJob' : 'unshareJob',
    method: shared ? 'put' : 'delete',
    path: '/jobs/:id/share',
    access: 'job-owner',
    summary: shared ? 'Lets every token see a job and export its results.' : 'Makes a job private again.',
    gives: ['JobView'],
    answers: { 200: 'The job.' },
    async handle(call) {
      const { store, log } = call.web;
      const { id, child } = call.job();
      if (child) {
        const message = `Job ${id} is work that a page did for job ${child.parents[0]}, and cannot be shared by itself.`;
        throw new HttpError(403, 'forbidden', message);
      }
      const job = await update(store.records, jobs, id, (stored) => ({ ...stored, shared }));
      if (!job) throw noSuchJob(id);
      await updateCatalog(store, [id]);
      log.info({ by: call.caller.name, job: id }, shared ? 'Shared a job' : 'Stopped sharing a job');
      call.response.json(await awaitJob(call, job, { timeoutMs: 0 }));
    },
  });

export const jobRoutes: Route[] = [create, list, get, cancel, rerun, remove, log, sharing(true), sharing(false)];
