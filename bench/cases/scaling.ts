import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import type { JobView } from '../../shared/jobs/view.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { MongoServer, withNewDatabase } from '../../test/support/mongod.ts';
import { MongoProxy } from '../../test/support/proxy.ts';
import { zip } from '../../test/support/zip.ts';
import { aim, type Bench, type Case, type Finding, MB } from '../case.ts';
import { Deployment } from '../deployment.ts';
import { accessLog } from '../inputs/records.ts';
import { formatRatio, formatTime, timed } from '../measure.ts';
import { queryOf } from '../smelt.ts';
import { stagesOf } from '../stages.ts';
import { ENGLISH, GROUP_JSON, ordersBy, type Workload } from '../workloads.ts';

/** The speed-up over one mapper that each count should give. */
const TARGETS = new Map([
  [16, 11],
  [8, 6.5],
]);
const MOST_MAPPERS = Math.max(...TARGETS.keys());
/** Each mapper gets one turn in this many. Together they then leave the rest of the machine to the server and the leader. */
const TURNS = MOST_MAPPERS;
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
  /** Whether it is also run with a delay. */
  isDelayed?: boolean;
}

/** Each keeps one mapper busy for 10 to 30 seconds. */
const WORK: Work[] = [
  { workload: ENGLISH, size: 128 * MB, isDelayed: true },
  { workload: ordersBy('city'), size: 192 * MB },
  { workload: ordersBy('customer'), size: 32 * MB, isDelayed: true },
  { workload: GROUP_JSON, size: 128 * MB },
  { workload: logs('`access-log`, 100 gzipped files', 'access-log'), size: 64 * MB, packing: gzipped },
  { workload: logs('`access-log`, a zip of 500 files', 'access-log'), size: 64 * MB, packing: zipped },
  { workload: logs('`sort`', 'sort'), size: 32 * MB },
];
const BLUEPRINTS = [...new Set(WORK.map(({ workload }) => workload.recipe.blueprint))];

/** A job whose input is stored, and whose rows every rerun must give. */
interface Stored extends Work {
  name: string;
  id: string;
  digest: string;
}

const post = async (deployment: Deployment, path: string, body?: FormData): Promise<JobView> =>
  (await deployment.api('POST', path, body)).json() as Promise<JobView>;

async function digestOf(deployment: Deployment, { id }: JobView): Promise<string> {
  const rows = await (await deployment.api('GET', `/jobs/${id}/result`)).arrayBuffer();
  return createHash('sha256').update(Buffer.from(rows)).digest('hex');
}

/** The first run stores the input and warms the mappers. It is not timed. */
async function store(bench: Bench, deployment: Deployment, work: Work): Promise<Stored> {
  const { workload, size, packing = oneFile } = work;
  const form = new FormData();
  for (const [name, bytes] of packing(readFileSync(workload.input(bench.scaled(size)))))
    form.append('file', new Blob([bytes as Buffer<ArrayBuffer>]), name);
  const job = await post(deployment, `/jobs?${queryOf(workload.recipe)}&wait=true`, form);
  const name = `${workload.work}, ${formatSize(bench.scaled(size))}`;
  return { ...work, name, id: job.id, digest: await digestOf(deployment, job) };
}

/** Times one rerun with the mappers held to their share, and prints how its stages went. */
async function timeRerun(deployment: Deployment, { name, id, digest }: Stored, setting: string): Promise<number> {
  let job!: JobView;
  const rerun = async (): Promise<void> => {
    job = await post(deployment, `/jobs/${id}/rerun?wait=true`);
  };
  const ms = await deployment.withShare(TURNS, () => timed(rerun));
  if ((await digestOf(deployment, job)) !== digest) throw new Error(`${name} gave other rows ${setting}.`);
  console.error(`  ${name}, ${setting}: ${formatTime(ms)}\n${stagesOf(job).join('\n')}`);
  return ms;
}

async function* speedUps(deployment: Deployment, stored: Stored[]): AsyncGenerator<Finding> {
  const times = new Map<number, number[]>();
  for (const mappers of [...TARGETS.keys(), 1]) {
    await deployment.scaleDown(mappers);
    times.set(mappers, []);
    for (const each of stored) times.get(mappers)?.push(await timeRerun(deployment, each, `on ${mappers}`));
  }
  for (const [index, { name }] of stored.entries()) {
    for (const [mappers, target] of [...TARGETS].reverse()) {
      const [oneMs, ms] = [1, mappers].map((count) => times.get(count)?.[index] as number);
      const against = `one mapper ${formatTime(oneMs)}: **${formatRatio(oneMs / ms)}**`;
      yield {
        work: `${name}, ${mappers} mappers`,
        smelt: formatTime(ms),
        against,
        ...aim(`${target}x`, oneMs / ms >= target),
      };
    }
  }
}

/** Every app reaches the server through the proxy, with and without its delay. */
async function* delays(bench: Bench, database: string, stored: Stored[]): AsyncGenerator<Finding> {
  const proxy = await MongoProxy.open(database);
  bench.defer(() => proxy.close());
  const deployment = new Deployment(bench, proxy.uri);
  await deployment.start(DELAY.mappers, BLUEPRINTS);
  for (const each of stored.filter(({ isDelayed }) => isDelayed)) {
    proxy.delayMs = 0;
    await post(deployment, `/jobs/${each.id}/rerun?wait=true`);
    const directMs = await timeRerun(deployment, each, 'with no delay');
    proxy.delayMs = DELAY.ms;
    const ms = await timeRerun(deployment, each, `with a delay of ${DELAY.ms} ms`);
    yield {
      work: `${each.name}, ${DELAY.mappers} mappers, ${DELAY.ms} ms from the server`,
      smelt: formatTime(ms),
      against: `no delay ${formatTime(directMs)}: **${formatRatio(directMs / ms)}**`,
      ...aim(`${DELAY.leastThroughput}x`, directMs / ms >= DELAY.leastThroughput),
    };
  }
}

export const scaling: Case = {
  name: 'scaling',
  about: '8 and 16 mappers against one on MongoDB, each held to a sixteenth of a core, on input that is already stored',
  async *run(bench) {
    const server = await MongoServer.start();
    bench.defer(() => server.stop());
    const database = withNewDatabase(server.uri);
    const deployment = new Deployment(bench, database);
    await deployment.start(MOST_MAPPERS, BLUEPRINTS);
    const stored: Stored[] = [];
    for (const work of WORK) stored.push(await store(bench, deployment, work));
    yield* speedUps(deployment, stored);
    await deployment.stop();
    yield* delays(bench, database, stored);
  },
};
