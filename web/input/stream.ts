// The input of a stream: each batch is accepted by creating the next entry of the log, which never changes.

import { crc32 } from 'node:zlib';
import {
  appendEntry,
  type BatchContent,
  type Entry,
  inputStateAt,
  readLastEntry,
  receipts,
} from '../../shared/connectors/upload/input-log.ts';
import type { BatchReceipt } from '../../shared/jobs/answers.ts';
import { CREATION_MS, removeJob } from '../../shared/jobs/cleanup.ts';
import { keepFileNames } from '../../shared/jobs/file-names.ts';
import { hasRetention } from '../../shared/model/event-time.ts';
import { type Job, jobs } from '../../shared/model/job.ts';
import { settingVariable } from '../../shared/platform/settings.ts';
import { formatSize } from '../../shared/platform/units.ts';
import type { Store } from '../../shared/store/store.ts';
import type { Web } from '../api/context.ts';
import { HttpError } from '../api/http-error.ts';
import { markUnfinished, noSuchJob, readLedger, saveJob, stoppedProblem, tellLeader } from '../api/job-records.ts';
import { digest } from '../api/make-once.ts';
import { takingTurns } from '../api/turns.ts';
import { BatchWriter } from './batch-writer.ts';
import type { Body } from './body.ts';

const HOLD_BACK_MS = 30_000;

const lastEntry = async (store: Store, job: string): Promise<Entry | undefined> =>
  (await readLastEntry(store, job))?.value;

interface Position {
  last?: Entry;
  /** The batch that the key has made already. */
  earlier?: { batch: number; checksum: number };
}

async function readPosition(store: Store, job: string, key: string | undefined): Promise<Position> {
  const last = await lastEntry(store, job);
  if (key === undefined) return { last };
  if (last?.receipt?.key === key) {
    return { last, earlier: { batch: last.before.batches + 1, checksum: last.receipt.checksum } };
  }
  return { last, earlier: (await store.records.get(receipts, `${job}/${key}`))?.value };
}

/** One instance's requests take turns at a stream's log. */
const inTurn = takingTurns();

const closedProblem = ({ id, stream }: Job): HttpError =>
  new HttpError(
    409,
    'input-closed',
    `${stream ? `The input of job ${id} is closed` : `Job ${id} is not a stream`}. To add batches, make a job with open=true.`,
    { job: id },
  );

async function storeBody(batch: BatchWriter): Promise<{ content: BatchContent; checksum: number }> {
  let checksum = 0;
  try {
    await batch.receive((chunk) => {
      checksum = crc32(chunk, checksum);
    });
    return { content: await batch.content(), checksum };
  } catch (error) {
    await batch.discard().catch(() => {});
    throw error;
  }
}

/** Makes a stream, with the body as its first batch if it holds anything. */
export async function startStream(web: Web, job: Job, body: Body, open: boolean): Promise<void> {
  const { store } = web;
  const batch = new BatchWriter(web, job.id, body);
  // The job does not exist until its body is stored, and the sweeper must not take a slow one for abandoned.
  const marking = setInterval(() => markUnfinished(store, job.id).catch(() => {}), CREATION_MS / 10);
  const { content } = await storeBody(batch).finally(() => clearInterval(marking));
  // The first batch also stands for the documents that a followed collection already has.
  if (content.files.count > 0 || job.places?.inputs.length) {
    await keepFileNames(store, job.id, content, true);
    await appendEntry(store, job.id, undefined, { content });
  }
  await saveJob(web, job, open ? Promise.resolve() : closeLog(store, job.id));
}

/** Follows a write to the log. A deletion removes the job before the log, so it sees the write or is seen here. */
async function announce(web: Web, job: string): Promise<void> {
  const [stored] = await Promise.all([web.store.records.get(jobs, job), tellLeader(web, job)]);
  if (stored) return;
  await removeJob(web.store, job);
  throw noSuchJob(job);
}

/** Holds a producer back while too much of its input waits to be folded in. */
async function awaitRoom(web: Web, job: Job, last: Entry | undefined, signal: AbortSignal): Promise<void> {
  const { store, watcher, settings } = web;
  const { bytes, closed } = inputStateAt(last);
  let isPaused = false;
  const hasRoom = async (): Promise<boolean> => {
    const ledger = await readLedger(store, job.id);
    const refusal = stoppedProblem(job, ledger, 409) ?? (closed ? closedProblem(job) : undefined);
    if (refusal) throw refusal;
    isPaused = ledger?.flow.pause !== undefined;
    return bytes - (ledger?.flow.throughBytes ?? 0) <= settings.maxBacklog;
  };
  if (await watcher.until(job.id, hasRoom, { signal, timeoutMs: HOLD_BACK_MS })) return;
  const limit = `${formatSize(settings.maxBacklog)} (${settingVariable('maxBacklog')})`;
  const message = `Job ${job.id} is more than ${limit} behind its input. Send this batch again later, ${isPaused ? 'once the job has been resumed' : 'or add mappers'}.`;
  throw new HttpError(429, 'stream-behind', message, { job: job.id });
}

export interface Appending {
  body: Body;
  idempotencyKey?: string;
  signal: AbortSignal;
}

export async function append(web: Web, job: Job, { body, idempotencyKey, signal }: Appending): Promise<BatchReceipt> {
  if (!job.stream) throw closedProblem(job);
  const { store } = web;
  const key = idempotencyKey ? digest(idempotencyKey) : undefined;
  const batch = new BatchWriter(web, job.id, body);
  let position = await readPosition(store, job.id, key);
  if (!position.earlier) await awaitRoom(web, job, position.last, signal);
  const { content, checksum } = await storeBody(batch);

  const number = await inTurn(job.id, async () => {
    while (!position.earlier && !position.last?.last) {
      if (!position.last || !hasRetention(job)) await keepFileNames(store, job.id, content, !position.last);
      const added = await appendEntry(store, job.id, position.last, {
        content,
        receipt: key ? { key, checksum } : undefined,
      });
      if (added) return added;
      position = await readPosition(store, job.id, key);
    }
    return undefined;
  });
  if (number) {
    await announce(web, job.id);
    return { job: job.id, batch: number, repeated: false };
  }

  await batch.discard();
  if (!position.earlier) throw closedProblem(job);
  if (position.earlier.checksum !== checksum) {
    const message = `This Idempotency-Key made batch ${position.earlier.batch}, from other bytes. Give each batch its own key.`;
    throw new HttpError(422, 'key-reused', message, { job: job.id });
  }
  // The request that made the batch may have died before it told the leader.
  await announce(web, job.id);
  return { job: job.id, batch: position.earlier.batch, repeated: true };
}

function closeLog(store: Store, job: string): Promise<void> {
  return inTurn(job, async () => {
    for (;;) {
      const last = await lastEntry(store, job);
      if (last?.last || (await appendEntry(store, job, last, {}))) return;
    }
  });
}

/** Safe to repeat. A job that is not a stream closes by itself, when its upload is complete. */
export async function close(web: Web, job: Job): Promise<void> {
  if (!job.stream && (await lastEntry(web.store, job.id))?.arriving) {
    const message = `The upload of job ${job.id} is not complete. Send the rest, or cancel the job.`;
    throw new HttpError(409, 'upload-incomplete', message, { job: job.id });
  }
  await closeLog(web.store, job.id);
  await announce(web, job.id);
}
