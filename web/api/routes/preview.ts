import { builtinDescriptor, builtins } from '../../../shared/blueprints/builtins/index.ts';
import { internalJob } from '../../../shared/blueprints/internal/requests.ts';
import { resolveParams } from '../../../shared/blueprints/params.ts';
import { runnableStep } from '../../../shared/blueprints/step.ts';
import { removeJob } from '../../../shared/jobs/cleanup.ts';
import { readRows } from '../../../shared/jobs/results.ts';
import type { InputOptions } from '../../../shared/model/input-options.ts';
import type { Job } from '../../../shared/model/job.ts';
import { type FileSample, MOST_SAMPLE_BYTES, type TablePreview } from '../../../shared/model/preview.ts';
import { formatSize } from '../../../shared/platform/units.ts';
import { quote } from '../../../shared/platform/validation/problems.ts';
import { bytesOf, chooseInput, declaredBytes } from '../../input/body.ts';
import { uploadWhole } from '../../input/upload.ts';
import { adviceFor } from '../advice.ts';
import { HttpError } from '../http-error.ts';
import { tellLeader } from '../job-records.ts';
import { admitJob } from '../make-once.ts';
import { planJob } from '../new-job.ts';
import { type Call, option, type Route, route, text, wholeNumber } from '../route.ts';
import { RAW_OPTIONS, waitFor } from './common.ts';

const WAIT_MS = 20_000;

type Reading = Pick<Job, 'descriptor' | 'params'> & { format: InputOptions };

/** Only a built-in's way of reading is known without running code. A preview comes before the parameters that a job needs. */
function readingOf(blueprint: string, given: Record<string, string>, input: string | undefined, file: string): Reading {
  const [step, described] = [builtins.get(blueprint), structuredClone(builtinDescriptor(blueprint))];
  if (step && described?.steps[blueprint].params['header-row']) {
    for (const param of Object.values(described.steps[blueprint].params)) param.required = false;
    const params = resolveParams(described, given);
    const { format, otherFormats } = runnableStep(step, params[blueprint]);
    return {
      descriptor: described,
      params,
      format: otherFormats?.get(chooseInput(described, input, file) ?? '') ?? format,
    };
  }
  const message = `A preview is for a built-in that reads tables, such as group, and ${quote(blueprint)} is none.`;
  throw new HttpError(400, 'bad-option', message);
}

/** Has a worker read the sample, in a job that no list shows and that is deleted at once. */
async function runPreview(
  call: Call,
  sample: FileSample,
  format: InputOptions,
  mostBytes: number,
): Promise<TablePreview> {
  const { web, request } = call;
  const { descriptor, params } = internalJob('preview-table', { sample, format });
  const family = (prefix: string): Record<string, string> => (prefix === 'p' ? params : {});
  const planned = await planJob({ ...call, query: {}, descriptor, family }, false);
  const limits = { ...planned.job.limits, recordBytes: MOST_SAMPLE_BYTES };
  const job: Job = { ...planned.job, limits, child: { parents: [], key: '' } };
  try {
    await admitJob(web, { ...planned, job }, async (_, allowance) => {
      const parts = [{ file: { name: 'sample' }, bytes: bytesOf(request) }];
      await uploadWhole(web, job, await allowance.admit({ parts, mostBytes }));
    });
    const ledger = await waitFor(call, job, { timeoutMs: WAIT_MS });
    if (ledger?.state === 'done') {
      for await (const [{ value }] of readRows(web.store.blobs, ledger.flow.results.result))
        return JSON.parse(value as string);
    }
    const cause = ledger?.failure ? 'A worker could not read the sample.' : 'No worker was free to read the sample.';
    throw new HttpError(409, 'no-preview', `${cause} You can start the job without a preview.`);
  } finally {
    await removeJob(web.store, job.id);
    await tellLeader(web, job.id);
  }
}

const preview = route({
  id: 'previewTable',
  method: 'post',
  path: '/preview',
  access: 'runner',
  summary:
    'Gives the first rows of a table as a job would read them, and keeps nothing. The body is up to 8 MB of its file.',
  query: {
    blueprint: option(text, 'A built-in that reads tables; `group` by default.'),
    ...RAW_OPTIONS,
    size: option(wholeNumber(0), "The file's size, if the body is only its start."),
    tail: option(
      wholeNumber(0),
      'How many of the body’s last bytes are the end of the file, which a workbook or a Parquet file needs.',
    ),
  },
  families: { p: 'A parameter of the blueprint.' },
  body: ['*/*'],
  gives: ['PreviewAnswer'],
  answers: {
    200: '{file, readAs?, columns, rows, advice?}. With neither `readAs` nor `advice`, the body was too little of the file.',
  },
  async handle(call) {
    const { request, response, query, family } = call;
    const bytes = declaredBytes(request);
    const { blueprint = 'group', name: file = 'input', input, size = bytes ?? 0, tail = 0 } = query;
    if (!bytes || bytes > MOST_SAMPLE_BYTES || bytes > size || tail > bytes) {
      const message = `Send from 1 byte to ${formatSize(MOST_SAMPLE_BYTES)} of the file, with a Content-Length that is between tail and size.`;
      throw new HttpError(400, 'bad-option', message);
    }
    const reading = readingOf(blueprint, family('p'), input, file);
    const { failure, ...table } = await runPreview(call, { file, size, tail }, reading.format, bytes);
    response.json({ ...table, advice: failure && adviceFor(failure, reading) });
  },
});

export const previewRoutes: Route[] = [preview];
