import { withinLimits } from '../../access/limits.ts';
import { BODY_TYPES, readBody } from '../../input/body.ts';
import { append, close } from '../../input/stream.ts';
import { RESUME_OPTIONS, resumeStream } from '../resume.ts';
import { flag, option, type Route, route } from '../route.ts';
import { awaitJob, RAW_OPTIONS, WAIT } from './common.ts';

const addBatch = route({
  id: 'appendBatch',
  method: 'post',
  path: '/jobs/:id/input',
  access: 'job-owner',
  summary: 'Appends a batch to a stream.',
  query: {
    ...RAW_OPTIONS,
    found: option(flag, 'A raw body was found in a folder, so it is skipped if it is clutter or media.'),
    continues: option(
      flag,
      'A raw body carries on from the earlier file of its name. One with no name does so by default, from the latest file.',
    ),
    more: option(
      flag,
      'If true, a raw body is a piece of a file, cut at any byte, and a later batch continues it. False ends the file.',
    ),
  },
  headers: { 'Idempotency-Key': 'A repeat with the same key counts once.' },
  body: BODY_TYPES,
  gives: ['BatchReceipt'],
  answers: { 200: '{job, batch, repeated}, once the batch is accepted.' },
  async handle(call) {
    const { web, request, query, response, signal } = call;
    const job = call.job();
    const { name, input, found, more, continues = name === undefined } = query;
    const body = readBody(request, job.descriptor, {
      name,
      input,
      found,
      more,
      continues: continues && (name ? true : 'latest'),
    });
    const idempotencyKey = request.get('Idempotency-Key');
    const receipt = await withinLimits(web, job, async (allowance) =>
      append(web, job, { body: await allowance.admit(body), idempotencyKey, signal }),
    );
    response.json(receipt);
  },
});

const closeInput = route({
  id: 'closeJob',
  method: 'post',
  path: '/jobs/:id/close',
  access: 'job-owner',
  summary: "Ends a stream's input. Safe to repeat.",
  query: WAIT,
  gives: ['JobView'],
  answers: { 200: 'The job.' },
  async handle(call) {
    const job = call.job();
    await close(call.web, job);
    call.response.json(await awaitJob(call, job, { timeoutMs: call.query.wait ? undefined : 0 }));
  },
});

const resume = route({
  id: 'resumeJob',
  method: 'post',
  path: '/jobs/:id/resume',
  access: 'job-owner',
  summary: 'Lets a paused stream go on. With no option it tries again, on the latest version of a published blueprint.',
  query: RESUME_OPTIONS,
  gives: ['JobView'],
  answers: { 200: 'The job.' },
  handle: async (call) => call.response.json(await awaitJob(call, await resumeStream(call), { timeoutMs: 0 })),
});

export const streamRoutes: Route[] = [addBatch, closeInput, resume];
