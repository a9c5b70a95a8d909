import { statSync } from 'node:fs';
import { type Db, MongoClient } from 'mongodb';
import { formatSize } from '../../shared/platform/units.ts';
import { withNewDatabase } from '../../test/support/mongod.ts';
import { serverCommand } from '../../test/support/mongod-install.ts';
import { type Bench, type Case, type Finding, MB } from '../case.ts';
import { median } from '../measure.ts';
import {
  type Aggregation,
  aggregationRunner,
  MONGO_GROUP,
  MONGO_KEYS,
  MONGO_PIECES,
  MONGO_WORDS,
} from '../peers/mongodb.ts';
import { compare, type Runner, race } from '../race.ts';
import { ENGLISH, GROUP, KEYS, PIECES, type Workload } from '../workloads.ts';

const CONTESTS: [workload: Workload, size: number, aggregation: Aggregation, target?: number][] = [
  [ENGLISH, 40 * MB, MONGO_WORDS, 5],
  [PIECES, 10 * MB, MONGO_PIECES],
  [GROUP, 10 * MB, MONGO_GROUP],
  [KEYS, 500_000, MONGO_KEYS],
];
const EMULATED_SHARE = 0.1;
/** For Smelt alone: so large that a job's fixed cost no longer dominates its traffic. */
const LARGE: [workload: Workload, size: number][] = [
  [ENGLISH, 64 * MB],
  [GROUP, 64 * MB],
];

interface Traffic {
  requests: number;
  bytes: number;
}

/** By the server's own count, which leaves out no instance, nor the heartbeats. */
async function trafficSoFar(database: Db): Promise<Traffic> {
  const { network } = await database.command({ serverStatus: 1 });
  return { requests: network.numRequests, bytes: network.bytesIn + network.bytesOut };
}

/** Adds the traffic of each of the runner's runs to `runs`. */
function metered(runner: Runner, database: Db, runs: Traffic[]): Runner {
  let start: Traffic;
  return {
    ...runner,
    async before() {
      start = await trafficSoFar(database);
    },
    async after() {
      const { requests, bytes } = await trafficSoFar(database);
      runs.push({ requests: requests - start.requests, bytes: bytes - start.bytes });
      await runner.after?.();
    },
  };
}

/** From the timed runs, which are the last. */
function trafficForEachMb({ rounds }: Bench, work: string, input: string, runs: Traffic[]): Finding {
  const { size } = statSync(input);
  const each = (field: keyof Traffic): number => median(runs.slice(-rounds).map((run) => run[field])) / size;
  return {
    work: `${work}, ${formatSize(size)}, store traffic for each MB`,
    smelt: `${(each('requests') * MB).toFixed(1)} operations, ${each('bytes').toFixed(2)} MB`,
  };
}

export const mongodb: Case = {
  name: 'mongodb',
  about: "Smaller jobs on MongoDB, against its own aggregation pipeline, with the store's traffic",
  async *run(bench) {
    let emulated: boolean;
    try {
      emulated = serverCommand('mongod')[0].startsWith('qemu');
    } catch (error) {
      return yield { work: 'On MongoDB', smelt: (error as Error).message, outcome: 'not run' };
    }
    const server = await bench.mongoServer();
    const client = new MongoClient(server);
    bench.defer(() => client.close());
    const database = client.db('peer');
    const { version } = await database.command({ buildInfo: 1 });
    const smelt = await bench.sandbox(withNewDatabase(server));
    const where = `On ${emulated ? 'emulated ' : ''}MongoDB ${version}`;

    for (const [workload, size, aggregation, target] of CONTESTS) {
      const work = `${where}: ${workload.work}`;
      const scaled = bench.scaled(emulated ? size * EMULATED_SHARE : size);
      const input = workload.input(scaled);
      const runs: Traffic[] = [];
      const peer = aggregationRunner(database.collection('input'), aggregation);
      yield* compare(bench, {
        ...workload,
        work,
        input,
        warmUp: { input: workload.input(Math.ceil(scaled / 20)), times: 1 },
        rounds: bench.rounds,
        ours: [metered(smelt.byCli(workload.recipe), database, runs)],
        theirs: [peer],
        targets: target ? { [peer.name]: target } : {},
      });
      yield trafficForEachMb(bench, work, input, runs);
    }

    for (const [workload, size] of LARGE) {
      const input = workload.input(bench.scaled(size));
      const runs: Traffic[] = [];
      const runners = [metered(smelt.byCli(workload.recipe), database, runs)];
      await race(bench, { ...workload, input, rounds: bench.rounds, runners });
      yield trafficForEachMb(bench, `${where}: ${workload.work}`, input, runs);
    }
  },
};
