// The core of tus 1.0.0, with deferred length. Measured on a 550 MB upload, @tus/server took 60% more CPU than reading
// the request directly, because it passes each chunk through web streams.

import * as z from 'zod/mini';
import {
  type BatchContent,
  type Entry,
  entries,
  entryId,
  readFiles,
} from '../../../shared/connectors/upload/input-log.ts';
import type { InputFile } from '../../../shared/model/input.ts';
import type { Job } from '../../../shared/model/job.ts';
import type { Stored } from '../../../shared/store/store.ts';
import { withinLimits } from '../../access/limits.ts';
import { chooseInput, declaredBytes, passingBytesOf } from '../../input/body.ts';
import { addInPlace } from '../../input/in-place.ts';
import { checkWanted, overtaken, resume, startResumable } from '../../input/upload.ts';
import { HttpError } from '../http-error.ts';
import { makeOnce, ONCE_HEADERS } from '../make-once.ts';
import { JOB_FAMILIES, JOB_OPTIONS, planJob } from '../new-job.ts';
import { INPUT_PLACE_OPTIONS } from '../places.ts';
import { FROM_OPTION, findResults, withResultInputs } from '../result-inputs.ts';
import { type Call, fileName, option, type Route, readJson, route, text, wholeNumber } from '../route.ts';
import { awaitJob } from './common.ts';

const TUS = { 'Tus-Resumable': '1.0.0' };
const BYTE_COUNT = 'a whole number of bytes';

const fileSchema = z.strictObject(
  {
    name: fileName,
    size: z.optional(z.int(BYTE_COUNT).check(z.gte(0, BYTE_COUNT))),
    input: z.optional(text),
    found: z.optional(z.boolean('true or false')),
  },
  'an object with only name, size, input and found',
);

const tableSchema = z.strictObject({ files: z.array(fileSchema, 'a list of files') }, 'an object with only files');

function layOut(job: Job, table: z.output<typeof tableSchema>): { files: InputFile[]; length?: number } {
  const files: InputFile[] = [];
  let length: number | undefined = 0;
  for (const { name, size, input, found } of table.files) {
    if (length === undefined) throw new HttpError(400, 'bad-json', 'Only the last file may leave out its size.');
    files.push({ name, offset: length, input: chooseInput(job.descriptor, input, name), found });
    length = size === undefined ? undefined : length + size;
  }
  return { files, length };
}

const create = route({
  id: 'createUpload',
  method: 'post',
  path: '/uploads',
  access: 'runner',
  summary: 'Makes a job whose input, these files laid end to end, comes by the tus protocol.',
  query: { ...JOB_OPTIONS, ...INPUT_PLACE_OPTIONS, ...FROM_OPTION },
  families: JOB_FAMILIES,
  headers: ONCE_HEADERS,
  body: tableSchema,
  gives: ['JobView'],
  answers: { 201: 'The job. `Location` is the upload URL for a tus client.' },
  async handle(call) {
    const planned = await planJob(call, false);
    if (planned.job.stream) {
      const remedy = 'Make it with POST /api/jobs?open=true, and send its input in batches.';
      throw new HttpError(
        400,
        'stream-blueprint',
        `${planned.job.descriptor.name} has a source step, so it is a stream. ${remedy}`,
      );
    }
    planned.job = withResultInputs(planned.job, await findResults(call, planned.job));
    const { files, length } = layOut(planned.job, await readJson(call.request, tableSchema));
    const job = await makeOnce(call, planned, async (job, allowance) => {
      await allowance.cover(length ?? 0);
      await startResumable(call.web, job, files, length);
    });
    const view = await awaitJob(call, job, { timeoutMs: 0 });
    call.response.status(201).set(TUS).location(`/api/uploads/${job.id}`).json(view);
  },
});

interface Upload {
  from: Stored<Entry & { content: BatchContent }>;
  offset: number;
  length?: number;
}

async function findUpload({ web, request, response }: Call): Promise<Upload> {
  const job = request.params.id;
  response.set(TUS);
  if (request.get('Tus-Resumable') !== TUS['Tus-Resumable']) {
    response.set('Tus-Version', TUS['Tus-Resumable']);
    throw new HttpError(412, 'tus-version', 'This route speaks tus. Send the header Tus-Resumable: 1.0.0.');
  }
  await checkWanted(web, job);
  const stored = await web.store.records.get(entries, entryId(job, 1));
  const { content, arriving, last } = stored?.value ?? {};
  if (!stored || !content || !last || arriving?.resumable === false || arriving?.abandoned) {
    throw new HttpError(404, 'unknown-upload', `Job ${job} has no upload to resume. POST /api/uploads starts one.`, {
      job,
    });
  }
  const from = { ...stored, value: { ...stored.value, content } };
  return { from, offset: content.size, length: arriving ? arriving.expectedBytes : content.size };
}

const inspect = route({
  id: 'getUploadOffset',
  method: 'head',
  path: '/uploads/:id',
  access: 'job-owner',
  summary: 'Says how much of an upload is stored.',
  headers: TUS,
  answers: { 200: '`Upload-Offset`, with `Upload-Length` or `Upload-Defer-Length`.' },
  async handle(call) {
    const { offset, length } = await findUpload(call);
    const known = length === undefined ? { 'Upload-Defer-Length': 1 } : { 'Upload-Length': length };
    call.response.set({ 'Upload-Offset': offset, ...known }).end();
  },
});

function byteCount({ request }: Call, header: string): number {
  const value = request.get(header) ?? '';
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new HttpError(400, 'bad-header', `The header ${header} must be ${BYTE_COUNT}.`);
}

const PATCH_TYPE = 'application/offset+octet-stream';

const add = route({
  id: 'addToUpload',
  method: 'patch',
  path: '/uploads/:id',
  access: 'job-owner',
  summary: 'Adds bytes to an upload. With the last of them the input is complete.',
  query: {
    file: option(fileName, 'In place of a body: a file on its own machine, for a sandbox to read where it lies.'),
    stamp: option(text, "The file's inode number and its ctime in nanoseconds, joined by a hyphen."),
    size: option(wholeNumber(1), 'How many bytes to take from the start of the file.'),
  },
  headers: { ...TUS, 'Upload-Offset': 'Where the body starts.', 'Upload-Length': 'Settles a deferred length.' },
  body: [PATCH_TYPE],
  answers: { 204: '`Upload-Offset` is how much is stored.' },
  async handle(call) {
    const { web, request, response } = call;
    const job = request.params.id;
    const upload = await findUpload(call);
    if (request.get('Content-Type') !== PATCH_TYPE) {
      throw new HttpError(415, 'bad-header', `The header Content-Type must be ${PATCH_TYPE}.`);
    }
    if (byteCount(call, 'Upload-Offset') !== upload.offset) throw overtaken(job);
    const length = request.get('Upload-Length') ? byteCount(call, 'Upload-Length') : upload.length;
    if (length !== (upload.length ?? length)) {
      throw new HttpError(400, 'bad-header', `Upload-Length is settled as ${upload.length}, and cannot change.`, {
        job,
      });
    }
    if (length !== undefined && upload.length === undefined) {
      const start = (await readFiles(web.store.blobs, upload.from.value.content.files)).at(-1)?.offset ?? 0;
      if (length < start) {
        throw new HttpError(
          400,
          'bad-header',
          `Upload-Length must be at least ${start}, the size of the earlier files.`,
        );
      }
    }
    const { file: path, stamp, size } = call.query;
    // Only an admin may name a file on this machine. Anyone else is told that nothing was taken, and so sends the bytes.
    if (path !== undefined && call.caller.role !== 'admin') {
      return void response.status(204).set({ 'Upload-Offset': upload.offset }).end();
    }
    const resumption = { job, from: upload.from, length };
    const mostBytes = declaredBytes(request);
    const store = (bytes: AsyncIterable<Buffer>): Promise<number> =>
      path && stamp && size
        ? addInPlace(web, resumption, { path, stamp }, size)
        : resume(web, { ...resumption, bytes, mostBytes });
    // Room for a declared length was reserved when the upload was made.
    const offset = await (upload.length !== undefined
      ? store(passingBytesOf(request))
      : withinLimits(web, call.job(), async (allowance) => {
          await allowance.cover(length === undefined ? (mostBytes ?? 0) : length - upload.offset);
          return store(allowance.meter(passingBytesOf(request)));
        }));
    response.status(204).set({ 'Upload-Offset': offset }).end();
  },
});

const describeServer = (id: string, path: string): Route =>
  route({
    id,
    method: 'options',
    path,
    access: 'runner',
    summary: 'Tells a tus client what the server supports.',
    answers: { 204: '`Tus-Version`, and `Tus-Max-Size`, the most bytes in one upload.' },
    async handle({ web, response }) {
      const supported = { 'Tus-Version': TUS['Tus-Resumable'], 'Tus-Max-Size': web.settings.maxUpload };
      response.status(204).set(TUS).set(supported).end();
    },
  });

export const uploadRoutes: Route[] = [
  create,
  inspect,
  add,
  describeServer('getUploadOptions', '/uploads'),
  describeServer('getOptionsOfUpload', '/uploads/:id'),
];
