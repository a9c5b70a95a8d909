import { readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { columns } from '../cli/columns.ts';
import { isInterrupted, unlessInterrupted } from '../cli/interrupt.ts';
import { wholeNumber } from '../cli/options.ts';
import { setup as build } from '../test/support/build.ts';
import { MongoServer } from '../test/support/mongod.ts';
import { scratchFolder, startSandbox } from '../test/support/sandbox.ts';
import type { Bench, Case, Finding } from './case.ts';
import { baselineCases } from './cases/baseline.ts';
import { bucketCases } from './cases/buckets.ts';
import { clusterCases } from './cases/cluster.ts';
import { collectionCases } from './cases/collections.ts';
import { fileCases } from './cases/files.ts';
import { filter } from './cases/filter.ts';
import { mongodb } from './cases/mongodb.ts';
import { peerCases } from './cases/peers.ts';
import { queryCases } from './cases/queries.ts';
import { scalingCases } from './cases/scaling.ts';
import { sizeCases } from './cases/size.ts';
import { sockets } from './cases/sockets.ts';
import { storeLoadCases } from './cases/store-load.ts';
import { streamCases } from './cases/stream.ts';
import { terabytes } from './cases/terabytes.ts';
import { tokens } from './cases/tokens.ts';
import { wideCases } from './cases/wide.ts';
import { formatTime, memoryBytes, sum, timed } from './measure.ts';
import { installDuckDb } from './peers/duckdb.ts';
import { Peer } from './peers/peer.ts';
import { installSpark } from './peers/spark.ts';
import { type Footprint, findingRow, formatReport } from './report.ts';
import { Smelt } from './smelt.ts';

const GROUPS: Record<string, Case[]> = {
  peers: peerCases,
  queries: queryCases,
  stores: [...scalingCases, mongodb, ...storeLoadCases, terabytes],
  places: [...collectionCases, ...bucketCases],
  wide: [...wideCases, filter],
  files: fileCases,
  changes: baselineCases,
  promises: [...sizeCases, ...clusterCases, ...streamCases, sockets, tokens],
};
const CASES = Object.entries(GROUPS).flatMap(([group, cases]) => cases.map((each) => ({ ...each, group })));

function factor(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('It must be a number above 0.');
  return Number(text);
}

const program = new Command('npm run bench --')
  .description('Times Smelt beside its peers and against its promises, and prints the outcome as Markdown.')
  .argument('[name...]', 'cases or groups of them; all by default')
  .option('--rounds <n>', 'runs of each comparison', wholeNumber(1), 3)
  .option('--scale <x>', 'multiplies every size; the targets are meant for 1', factor, 1)
  .option('--no-spark', 'leave Spark out')
  .option('--baseline <checkout>', 'a built checkout of another commit, for the group named changes')
  .option('--list', 'list the cases')
  .parse();
const options = program.opts<{ rounds: number; scale: number; spark: boolean; baseline?: string; list?: boolean }>();
const names = program.args;

const duckdb = new Peer('DuckDB', installDuckDb);
const spark = new Peer('warm Spark', () => {
  if (!options.spark) throw new Error('left out by --no-spark');
  return installSpark();
});
const findings: Finding[] = [];
const footprints: Footprint[] = [];

function note(finding: Finding): void {
  findings.push(finding);
  console.error(`  ${findingRow(finding).filter(Boolean).join(' | ')}`);
}

async function footprintOf(name: string, smelt: Smelt): Promise<Footprint> {
  const peaks = (await smelt.pids()).map(({ app, pid }) => ({ app, bytes: memoryBytes(pid, 'VmHWM') }));
  const crashed = (await smelt.sandbox.instances()).filter(({ crashes }) => crashes > 0);
  for (const { logFile } of crashed) console.error(`  ${logFile} ends:\n${readFileSync(logFile, 'utf8').slice(-3000)}`);
  return { name, peaks, crashes: sum(crashed.map(({ crashes }) => crashes)) };
}

async function runCase({ name, run }: Case): Promise<void> {
  const folder = scratchFolder();
  const cleanUps: (() => unknown)[] = [() => rmSync(folder, { recursive: true, maxRetries: 5 })];
  let sandboxes = 0;
  const bench: Bench = {
    rounds: options.rounds,
    scaled: (full, least = 1) => Math.max(least, Math.round(full * options.scale)),
    scratch: (file) => join(folder, file),
    defer: (cleanUp) => cleanUps.unshift(cleanUp),
    async sandbox(uri) {
      const smelt = new Smelt(await startSandbox({ mongodb: uri, data: bench.scratch(`data-${sandboxes++}`) }));
      bench.defer(() => smelt.sandbox.stop());
      bench.defer(async () => footprints.push(await footprintOf(name, smelt)));
      return smelt;
    },
    async baseline(uri) {
      if (!options.baseline) return undefined;
      const data = bench.scratch(`data-${sandboxes++}`);
      const sandbox = await startSandbox({ checkout: resolve(options.baseline), mongodb: uri, data });
      bench.defer(() => sandbox.stop());
      return new Smelt(sandbox);
    },
    async mongoServer() {
      const server = await MongoServer.start();
      bench.defer(() => server.stop());
      return server.uri;
    },
    duckdb,
    spark,
  };
  const fail = (error: Error): void => note({ work: name, smelt: error.message.slice(0, 1200), outcome: 'failed' });
  const noteAll = async (): Promise<void> => {
    for await (const finding of run(bench)) note(finding);
  };
  const cleanUp = async (): Promise<void> => {
    while (cleanUps.length > 0) await Promise.resolve().then(cleanUps.shift()).catch(fail);
  };
  await unlessInterrupted(cleanUp, () => noteAll().catch(fail).finally(cleanUp));
}

if (options.list) console.log(columns(CASES.map(({ group, name, about }) => [group, name, about])));
else {
  const unknown = names.find((given) => !CASES.some(({ name, group }) => given === name || given === group));
  if (unknown) program.error(`There is no case named ${unknown}. See: npm run bench -- --list`, { exitCode: 2 });
  if (process.platform !== 'linux') program.error('The benchmark needs Linux: it reads memory and CPU time in /proc.');
  build();
  for (const each of CASES) {
    if (isInterrupted()) break;
    if (names.length > 0 && !names.includes(each.name) && !names.includes(each.group)) continue;
    console.error(`${each.name}: ${each.about}`);
    console.error(`  (${formatTime(await timed(() => runCase(each)))} in all)`);
  }
  await Promise.all([duckdb.stop(), spark.stop()]);
  const given = process.argv.slice(2);
  const command = ['npm run bench', ...(given.length > 0 ? ['--', ...given] : [])].join(' ');
  const versions = [duckdb, spark].flatMap(({ version }) => version ?? []);
  console.log(formatReport({ command, rounds: options.rounds, versions, findings, footprints }));
  process.exitCode = findings.some(({ outcome }) => outcome === 'failed') ? 1 : 0;
}
