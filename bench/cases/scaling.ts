import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import type { JobView } from '../../shared/jobs/view.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { withNewDatabase } from '../../test/support/mongod.ts';
import { MongoProxy } from '../../test/support/proxy.ts';
import { zip } from '../../test/support/zip.ts';
import { aim, type Bench, type Case, MB } from '../case.ts';
import { Deployment } from '../deployment.ts';
import { accessLog } from '../inputs/records.ts';
import { formatRatio, formatTime, repeat } from '../measure.ts';
import { queryOf } from '../smelt.ts';
import { stagesOf } from '../stages.ts';
import { ENGLISH, GROUP_JSON, ordersBy, type Workload } from '../workloads.ts';

/** The speed-up over one mapper that each count should give. */
const TARGETS = new Map([
  [16, 11],
  [8, 6.5],
]);
const MOST_MAPPERS = Math.max(...TARGETS.keys());
/** Each mapper's share of a core. Feeding 16 of them then takes most of the emulated server's core. */
const SHARE = 1 / 24;
/** `sort` writes all its input to the server twice, so at the usual share 16 mappers would wait for the server. */
const SORT_SHARE = 1 / 32;
const DELAY = { ms: 5, mappers: 8, leastThroughput: 0.85 };

/** Makes the files to upload from the bytes of an input. */
type Packing = (bytes: Buffer) => [name: string, bytes: Buffer][];

function partsOf(bytes: Buffer, count: number): [string, Buffer][] {
  const parts: [string, Buffer][] = [];
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf('\n', start + Math.ceil(bytes.length / count)) + 1 || bytes.length;
    parts.push([`${parts.length}.log`, bytes.subarray(start, end)]);
    start = end;
  }
  return parts;
}

const oneFile: Packing = (bytes) => [['input', bytes]];
const gzipped: Packing = (bytes) => partsOf(bytes, 100).map(([name, part]) => [`${name}.gz`, gzipSync(part)]);
const zipped: Packing = (bytes) => [['logs.zip', zip(Object.fromEntries(partsOf(bytes, 500)))]];

const logs = (work: string, blueprint: string): Workload => ({
  work,
  recipe: { blueprint },
  input: accessLog,
  format: 'jsonl',
});

interface Work {
  workload: Workload;
  size: number;
  packing?: Packing;
  share?: number;
}

/** Each takes one mapper 9 to 22 seconds of CPU time, so that each of 16 computes for about a second. */
const WORK: Work[] = [
  { workload: ENGLISH, size: 1024 * MB },
  { workload: ordersBy('city'), size: 1024 * MB },
  { workload: ordersBy('customer'), size: 256 * MB },
  { workload: GROUP_JSON, size: 1024 * MB },
  { workload: logs('`access-log`, 100 gzipped files', 'access-log'), size: 1024 * MB, packing: gzipped },
  { workload: logs('`access-log`, a zip of 500 files', 'access-log'), size: 1024 * MB, packing: zipped },
  { workload: logs('`sort`', 'sort'), size: 256 * MB, share: SORT_SHARE },
];
const DELAYED_WORK: Work[] = [
  { workload: ENGLISH, size: 128 * MB },
  { workload: ordersBy('customer'), size: 32 * MB },
];

/** A job whose input is stored in a deployment of its own, and whose rows every rerun must give. */
interface Stored {
  deployment: Deployment;
  name: string;
  id: string;
  digest: string;
}

async function digestOf(deployment: Deployment, { id }: JobView): Promise<string> {
  const rows = await (await deployment.api('GET', `/jobs/${id}/result`)).arrayBuffer();
  return createHash('sha256').update(Buffer.from(rows)).digest('hex');
}

/**
 * The first run stores the input, and three more warm the mappers, each of which gets little of a run. The last is under the
 * quotas, since tasks then stop and merge in ways that V8 has yet to compile. None is timed.
 */
async function store(bench: Bench, database: string, mappers: number, work: Work): Promise<Stored> {
  const { workload, size, packing = oneFile, share = SHARE } = work;
  const deployment = new Deployment(bench, database, share);
  await deployment.start(mappers, [workload.recipe.blueprint]);
  const form = new FormData();
  for (const [name, bytes] of packing(readFileSync(workload.input(bench.scaled(size)))))
    form.append('file', new Blob([bytes as Buffer<ArrayBuffer>]), name);
  const job = await deployment.run(`/jobs?${queryOf(workload.recipe)}`, form);
  const rerun = (): Promise<JobView> => deployment.run(`/jobs/${job.id}/rerun`);
  await repeat(2, rerun);
  await Deployment.withShare([deployment], rerun);
  const name = `${workload.work}, ${formatSize(bench.scaled(size))}`;
  return { deployment, name, id: job.id, digest: await digestOf(deployment, job) };
}

/** Times a rerun of each job, side by side, with the mappers held to their share. It prints how their stages went. */
async function timeReruns(stored: readonly Stored[], setting: string): Promise<number[]> {
  const rerun = async ({ deployment, name, id }: Stored): Promise<{ job: JobView; ms: number }> => {
    const [startedAt, cpuBeforeMs] = [performance.now(), deployment.mapperCpuMs];
    const job = await deployment.run(`/jobs/${id}/rerun`);
    const ms = performance.now() - startedAt;
    const cpu = `${formatTime(deployment.mapperCpuMs - cpuBeforeMs)} of the mappers' CPU time`;
    console.error(`  ${name}, ${setting}: ${formatTime(ms)}, with ${cpu}\n${stagesOf(job).join('\n')}`);
    return { job, ms };
  };
  const deployments = stored.map(({ deployment }) => deployment);
  const runs = await Deployment.withShare(deployments, () => Promise.all(stored.map(rerun)));
  for (const [index, { deployment, name, digest }] of stored.entries())
    assert.equal(await digestOf(deployment, runs[index].job), digest, `${name} gave other rows ${setting}.`);
  return runs.map(({ ms }) => ms);
}

const scaling: Case = {
  name: 'scaling',
  about: `8 and 16 mappers against one on MongoDB, each held to a small share of a core, on input that is already stored`,
  async *run(bench) {
    const server = await bench.mongoServer();
    const stored: Stored[] = [];
    const results: { work: number; mappers: number; target: number; ms: number }[] = [];
    for (const [work, each] of WORK.entries()) {
      stored[work] = await store(bench, withNewDatabase(server), MOST_MAPPERS, each);
      for (const [mappers, target] of TARGETS) {
        await stored[work].deployment.scaleDown(mappers);
        const [ms] = await timeReruns([stored[work]], `on ${mappers}`);
        results.push({ work, mappers, target, ms });
      }
      // Idle apps would take some of the emulated server's time from each later job.
      await stored[work].deployment.stop();
    }
    for (const [work, { deployment, id }] of stored.entries()) {
      await deployment.start(1, [WORK[work].workload.recipe.blueprint]);
      await deployment.run(`/jobs/${id}/rerun`);
    }
    // The lone mappers take minutes each, and together they load the machine no more than 8 mappers of one job do.
    const aloneMs = await timeReruns(stored, 'on 1');
    for (const { work, mappers, target, ms } of results) {
      const ratio = aloneMs[work] / ms;
      yield {
        work: `${stored[work].name}, ${mappers} mappers`,
        smelt: formatTime(ms),
        against: `one mapper ${formatTime(aloneMs[work])}: **${formatRatio(ratio)}**`,
        ...aim(`${target}x`, ratio >= target),
      };
    }
  },
};

const delay: Case = {
  name: 'delay',
  about: `${DELAY.mappers} such mappers, with every app ${DELAY.ms} ms from the server and with no delay`,
  async *run(bench) {
    const server = await bench.mongoServer();
    for (const work of DELAYED_WORK) {
      const proxy = await MongoProxy.open(withNewDatabase(server));
      bench.defer(() => proxy.close());
      const stored = await store(bench, proxy.uri, DELAY.mappers, work);
      const [directMs] = await timeReruns([stored], 'with no delay');
      proxy.delayMs = DELAY.ms;
      const [ms] = await timeReruns([stored], `with a delay of ${DELAY.ms} ms`);
      await stored.deployment.stop();
      yield {
        work: `${stored.name}, ${DELAY.mappers} mappers, ${DELAY.ms} ms from the server`,
        smelt: formatTime(ms),
        against: `no delay ${formatTime(directMs)}: **${formatRatio(directMs / ms)}**`,
        ...aim(`${DELAY.leastThroughput}x`, directMs / ms >= DELAY.leastThroughput),
      };
    }
  },
};

export const scalingCases = [scaling, delay];
