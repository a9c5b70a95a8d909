// Runs the job of an in-memory test through the real apps on MongoDB instead. The suites in test/mongodb turn this on.
import { Decimal, type Row } from 'smelt-mapreduce';
import { JobFailed } from 'smelt-mapreduce/testing';
import { expect } from 'vitest';
import { defaultStoreKind } from './default-store.ts';
import { newMongoUri } from './mongod.ts';
import { startSandbox, type TestSandbox } from './sandbox.ts';

export interface AppsJob {
  blueprint: string;
  params?: object;
  /** With several, the job is a stream. */
  batches: readonly (readonly { name: string; bytes: Uint8Array; found?: boolean; continues?: boolean }[])[];
  chunkSize?: number;
  skipBad?: number;
  limits?: { recordBytes?: number; expandedBytes?: number; archiveEntries?: number };
}

type Api = TestSandbox['api'];

let shared: Promise<{ sandbox: TestSandbox; mongodb: string }> | undefined;
let hasRunJob = false;

/** One sandbox serves all of a file's tests. It starts when the first of them needs it. */
export async function sharedApps() {
  // These tests stop no worker, so frequent heartbeats would only keep the server busy.
  const env = { SMELT_HEARTBEAT: '10s' };
  shared ??= newMongoUri().then(async (mongodb) => ({ mongodb, sandbox: await startSandbox({ mongodb, env }) }));
  return shared;
}

export async function stopSharedApps(): Promise<void> {
  await (await shared)?.sandbox.stop();
}

export function resetJobCount(): void {
  hasRunJob = false;
}

/** Whether the next job is to go through the apps. A test may try thousands of inputs, so only its first job does. */
export function goesThroughApps(): boolean {
  if (defaultStoreKind() !== 'mongodb' || hasRunJob) return false;
  hasRunJob = true;
  return true;
}

/** Gives what the engine gives in memory: the job's rows and progress, or a rejection with `JobFailed`. */
export async function runOnApps({ blueprint, params = {}, batches, chunkSize, skipBad, limits }: AppsJob) {
  const api = limits ? await webWith(limits) : (await sharedApps()).sandbox.api;
  const named = Object.entries(params).map(([name, value]) => [`p.${name}`, value]);
  const query = queryOf({ blueprint, 'chunk-size': chunkSize, 'skip-bad': skipBad, ...Object.fromEntries(named) });
  const id = await (batches.length === 1 ? upload(api, query, batches[0]) : stream(api, query, batches));

  const { failure, progress } = JSON.parse(await bodyOf(api(`/api/jobs/${id}?wait=true`)));
  if (failure) throw new JobFailed(failure);
  const lines = (await bodyOf(api(`/api/jobs/${id}/result?format=jsonl`))).split('\n').slice(0, -1);
  return { results: { result: lines.map(parseRow) }, progress };
}

/** Limits are settings of web, so a job with its own goes to one more web instance on the same database. */
async function webWith({ recordBytes, expandedBytes, archiveEntries }: NonNullable<AppsJob['limits']>): Promise<Api> {
  const [{ testStore }, { BEARER, testWeb }] = await Promise.all([import('./stores.ts'), import('./web.ts')]);
  const { url } = await testWeb(await testStore({ uri: (await sharedApps()).mongodb }), {
    SMELT_MAX_RECORD: String(recordBytes || ''),
    SMELT_MAX_EXPANDED: String(expandedBytes || ''),
    SMELT_MAX_ENTRIES: String(archiveEntries || ''),
  });
  return (path, init) => fetch(url + path, { ...init, headers: { ...init?.headers, ...BEARER } });
}

async function upload(api: Api, query: string, files: AppsJob['batches'][number]): Promise<string> {
  if (files.length === 0) return stream(api, query, []);
  const table = JSON.stringify({ files: files.map(({ name, found, bytes }) => ({ name, found, size: bytes.length })) });
  const json = { 'Content-Type': 'application/json' };
  const { id } = JSON.parse(await bodyOf(api(`/api/uploads?${query}`, { method: 'POST', headers: json, body: table })));
  const body = Buffer.concat(files.map(({ bytes }) => bytes));
  const headers = { 'Content-Type': 'application/offset+octet-stream', 'Tus-Resumable': '1.0.0', 'Upload-Offset': '0' };
  if (body.length > 0) await sendInput(api(`/api/uploads/${id}`, { method: 'PATCH', headers, body }));
  return id;
}

async function stream(api: Api, query: string, batches: AppsJob['batches']): Promise<string> {
  const { id } = JSON.parse(await bodyOf(api(`/api/jobs?${query}&open=true`, { method: 'POST' })));
  for (const { bytes, ...file } of batches.flat()) {
    await sendInput(api(`/api/jobs/${id}/input?${queryOf(file)}`, { method: 'POST', body: Buffer.from(bytes) }));
  }
  await sendInput(api(`/api/jobs/${id}/close`, { method: 'POST' }));
  return id;
}

/** A job may fail before all its input is sent. It then refuses the rest, and the caller reads its failure. */
async function sendInput(request: Promise<Response>): Promise<void> {
  const answer = await request;
  const body = await answer.text();
  expect(answer.ok || 'failure' in JSON.parse(body), body).toBe(true);
}

async function bodyOf(request: Promise<Response>): Promise<string> {
  const answer = await request;
  const body = await answer.text();
  if (!answer.ok) throw new Error(`${answer.url} answered ${answer.status}: ${body && JSON.parse(body).detail}`);
  return body;
}

function queryOf(options: object): string {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return String(new URLSearchParams(given));
}

/** Reads a line of an export. A number that a double would not print back digit for digit becomes a `Decimal`. */
function parseRow(line: string): Row {
  const marked = line.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/g, (token) =>
    token.startsWith('"') || String(Number(token)) === token ? token : `{"$decimal":"${token}"}`,
  );
  return JSON.parse(marked, (_name, value) => (value?.$decimal ? new Decimal(value.$decimal) : value));
}
