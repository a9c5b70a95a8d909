// The results of earlier jobs that a request names as input, with `from`.
import { splitNamed } from '../../shared/connectors/places/parse.ts';
import { readInputState } from '../../shared/connectors/upload/input-log.ts';
import { mayRead } from '../../shared/jobs/access.ts';
import { pauseOf } from '../../shared/jobs/view.ts';
import { inputsOf } from '../../shared/model/descriptor.ts';
import { type Job, jobs, type ResultInput } from '../../shared/model/job.ts';
import type { Store } from '../../shared/store/store.ts';
import { findReadableJob } from '../access/rules.ts';
import { type Body, chooseInput, type RawOptions, rawParts } from '../input/body.ts';
import { HttpError } from './http-error.ts';
import { readLedger, stoppedProblem } from './job-records.ts';
import { exportRows } from './read-turns.ts';
import { chooseResult, withCompleteResult } from './results.ts';
import { type Asker, type Call, option, type Parsed, repeatable } from './route.ts';

export const FROM_OPTION = {
  from: option(
    repeatable,
    "ID, ID/RESULT or INPUT=ID: reads another job's result as JSON Lines, once that job is done. It comes first.",
  ),
};

type FromCall = Call<Parsed<typeof FROM_OPTION>>;

/** The ledger lists the runs of each, and must stay small. */
const MOST_RESULTS = 32;

/** A result that the caller may read. */
interface FoundResult {
  source: Job;
  from: ResultInput;
  /** True for a stream that is open, paused or stopped, whose rows as they stand are all that can be had. */
  isUnsettled: boolean;
}

/** `raw` has the options of a body, which apply to a result that stands in for one. */
export async function findResults(call: FromCall, { descriptor }: Job, raw: RawOptions = {}): Promise<FoundResult[]> {
  const { web, caller, query } = call;
  const { from = [] } = query;
  if (from.length > MOST_RESULTS) {
    throw new HttpError(400, 'bad-option', `A job may read ${MOST_RESULTS} results. Join some in an earlier job.`);
  }
  const find = async (written: string): Promise<FoundResult> => {
    const { name = raw.input, place } = splitNamed(written);
    const [id, asked] = place.split(/\/(.*)/);
    const source = await findReadableJob(web.store, caller, id);
    const result = chooseResult(source, asked);
    const file = raw.name ?? `${id}-${result}.jsonl`;
    const inputs = inputsOf(descriptor);
    if (name === undefined && inputs.length > 1) {
      const remedy = `Say which, as in ${inputs[0]}=${written}`;
      throw new HttpError(
        400,
        'unknown-input',
        `A result must feed one of the inputs ${inputs.join(', ')}. ${remedy}.`,
      );
    }
    const input = chooseInput(descriptor, name, file) ?? inputs[0];
    return { source, from: { job: id, result, input, file }, isUnsettled: await isUnsettled(web.store, source) };
  };
  return Promise.all(from.map(find));
}

/** Refuses a job that will never have a result. */
async function isUnsettled(store: Store, source: Job): Promise<boolean> {
  const ledger = await readLedger(store, source.id);
  const stopped = stoppedProblem(source, ledger, 409);
  if (stopped && !source.stream) throw stopped;
  if (!source.stream || ledger?.state === 'done') return false;
  return Boolean(stopped || pauseOf(source, ledger)) || !(await readInputState(store, source.id)).closed;
}

/** A stream's rows keep changing, and a stream's own input is a log of batches. In either case the rows are copied. */
export const mustCopy = (job: Job, results: FoundResult[]): boolean =>
  results.some((result) => job.stream || result.isUnsettled);

/** The job, reading these results where they are stored. */
export function withResultInputs(job: Job, results: FoundResult[]): Job {
  if (mustCopy(job, results)) {
    const cause =
      'A result must be the only input if it feeds a stream, or if it is that of a stream that is still open';
    throw new HttpError(400, 'bad-option', `${cause}. Give it alone, or close the stream first.`);
  }
  return results.length > 0 ? { ...job, from: results.map(({ from }) => from) } : job;
}

/** Gives `take` the rows of a result as they stand, as if they were a request's body. */
export function copyResult(
  store: Store,
  { descriptor }: Job,
  { source, from }: FoundResult,
  take: (body: Body) => Promise<void>,
): Promise<void> {
  return withCompleteResult(store, source, from.result, ({ table }) => {
    const rows = exportRows(store.blobs, table, { format: 'jsonl' });
    return take({ parts: rawParts(rows, descriptor, { name: from.file, input: from.input }) });
  });
}

/** The results that a rerun of `earlier` reads. The caller must still be allowed to. */
export async function carriedResults(
  { web, caller }: Asker,
  { descriptor }: Job,
  earlier: Job,
): Promise<ResultInput[] | undefined> {
  const inputs = inputsOf(descriptor);
  const carry = async (from: ResultInput): Promise<ResultInput> => {
    const source = await web.store.records.get(jobs, from.job);
    if (!source || !mayRead(caller, source.value)) {
      const cause = `Job ${earlier.id} read the result of job ${from.job}, which has been deleted or is no longer shared`;
      throw new HttpError(410, 'input-gone', `${cause}. Start a new job.`, { job: earlier.id });
    }
    const input = chooseInput(descriptor, inputs.length === 1 ? undefined : from.input, from.file);
    return { ...from, input: input ?? inputs[0] };
  };
  return earlier.from && Promise.all(earlier.from.map(carry));
}
