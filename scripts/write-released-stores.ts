// Has a built checkout of a release write the stores that test/compatibility opens, one of each kind.
// Usage: npx tsx scripts/write-released-stores.ts CHECKOUT
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { dumpDatabase, FILES, type Notes, packFixture, type StoredJob, sha256 } from '../test/compatibility/fixture.ts';
import { FAILED, FINISHED, type FinishedJob, STATIONS, STREAMS } from '../test/compatibility/jobs.ts';
import { MongoServer, withNewDatabase } from '../test/support/mongod.ts';

const TOKEN = 'a-token-for-fixtures';

const [checkout] = process.argv.slice(2);
if (!checkout) {
  console.error('Give the folder of a built checkout of the release: write-released-stores.ts CHECKOUT');
  process.exit(2);
}
const SMELT = resolve(checkout, 'dist/cli/smelt.js');

interface Release {
  /** Runs a command in the data folder. */
  smelt(...args: string[]): void;
  /** The body of the answer, which must be a success. */
  api(path: string, init?: RequestInit): Promise<string>;
  stop(): Promise<void>;
}

/** Starts the release's sandbox. The tests' own helper will not do, since it knows only today's command. */
async function startRelease(folder: string, mongodb?: string): Promise<Release> {
  const options = { cwd: folder, env: { PATH: process.env.PATH, SMELT_DATA: folder, SMELT_TOKEN: TOKEN } };
  const args = [SMELT, 'up', '--port', '0', ...(mongodb ? ['--mongodb', mongodb] : [])];
  const up = spawn(process.execPath, args, { ...options, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(up, 'close');
  let panel = '';
  await new Promise((ready, reject) => {
    up.stdout.on('data', (text) => {
      panel += text;
      if (panel.includes('to stop')) ready(undefined);
    });
    ended.then(() => reject(new Error(`${SMELT} did not start.`)));
  });
  const url = /http:\/\/[^/\s]+/.exec(panel)?.[0];
  return {
    smelt: (...command) => void execFileSync(process.execPath, [SMELT, ...command], { ...options, stdio: 'pipe' }),
    async api(path, init) {
      const headers = { ...init?.headers, Authorization: `Bearer ${TOKEN}` };
      const answer = await fetch(`${url}/api/${path}`, { ...init, headers });
      const body = await answer.text();
      assert(answer.ok, `${path}: ${body}`);
      return body;
    },
    async stop() {
      up.kill();
      await ended;
    },
  };
}

async function noteExports({ api }: Release, id: string, results: string[]): Promise<StoredJob> {
  const exports: StoredJob['exports'] = {};
  for (const query of results.flatMap((name) => [`result=${name}&format=jsonl`, `result=${name}&format=csv`])) {
    exports[query] = sha256(await api(`jobs/${id}/result?${query}`));
  }
  return { id, exports };
}

async function runJob(release: Release, { query, input }: FinishedJob, state: string): Promise<StoredJob> {
  const job = JSON.parse(await release.api(`jobs?${query}&wait=true`, { method: 'POST', body: input }));
  assert.equal(job.state, state, job.failure?.message);
  return noteExports(release, job.id, state === 'done' ? ['result'] : []);
}

async function append({ api }: Release, id: string, body: string, batch: number): Promise<void> {
  await api(`jobs/${id}/input`, { method: 'POST', body, headers: { 'Idempotency-Key': `batch-${batch}` } });
}

async function fill(release: Release): Promise<Notes> {
  release.smelt('build', 'rainfall.ts', '-o', FILES.built);
  release.smelt('publish', 'rainfall.ts', '--side-file', 'stations.json');
  release.smelt('publish', 'orders.ts');

  const notes: Notes = { finished: {}, failed: await runJob(release, FAILED, 'failed'), streams: {} };
  for (const [title, job] of Object.entries(FINISHED)) notes.finished[title] = await runJob(release, job, 'done');

  for (const [title, { query, folded, results }] of Object.entries(STREAMS)) {
    const { id } = JSON.parse(await release.api(`jobs?${query}&open=true`, { method: 'POST' }));
    for (const [index, batch] of folded.entries()) {
      await append(release, id, batch, index + 1);
      const job = JSON.parse(await release.api(`jobs/${id}?wait=true&through=${index + 1}`));
      assert.equal(job.state, 'open', job.failure?.message);
    }
    notes.streams[title] = await noteExports(release, id, Object.keys(results));
  }

  for (const app of ['mapper', 'reducer']) release.smelt('scale', app, '-i', '0');
  for (const [title, { folded, unread }] of Object.entries(STREAMS)) {
    if (unread) await append(release, notes.streams[title].id, unread, folded.length + 1);
  }
  return notes;
}

/** Writes the fixture of the given MongoDB database, or else of the embedded store. */
async function writeFixture(mongodb?: string): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'smelt-fixture-'));
  try {
    cpSync(new URL('../test/compatibility/blueprints', import.meta.url), folder, { recursive: true });
    writeFileSync(join(folder, 'stations.json'), STATIONS);
    const release = await startRelease(folder, mongodb);
    const notes = await fill(release).finally(release.stop);
    if (mongodb) await dumpDatabase(mongodb, folder);
    console.log(`Wrote ${packFixture(mongodb ? 'mongodb' : 'embedded', folder, notes)}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

await writeFixture();
const server = await MongoServer.start();
await writeFixture(withNewDatabase(server.uri)).finally(() => server.stop());
