import { type Bench, type Case, MB } from '../case.ts';
import { duckDbGroup, duckDbGroupJson, duckDbKeys, duckDbOrders, duckDbWords } from '../peers/duckdb.ts';
import { SPARK_ONE_STEP, SPARK_TWO_STEPS, sparkGroup, sparkOrders, sparkPieces } from '../peers/spark.ts';
import { compare, type Runner } from '../race.ts';
import { coldRun } from '../smelt.ts';
import {
  ENGLISH,
  GROUP,
  GROUP_JSON,
  KEYS,
  NON_LATIN,
  ordersBy,
  PIECES,
  PROSE,
  SMALL_BYTES,
  type Workload,
} from '../workloads.ts';

const WARM_UP_SHARE = 0.05;
const SMALL_RUNS_A_ROUND = 7;

interface Contest {
  name: string;
  workload: Workload;
  size: number;
  theirs(bench: Bench): Runner[];
  targets: Record<string, number>;
}

function large({ name, workload, size, theirs, targets }: Contest): Case {
  return {
    name,
    about: `${workload.work}, against ${Object.keys(targets).join(' and ') || 'DuckDB, with no target'}`,
    async *run(bench) {
      const input = workload.input(bench.scaled(size));
      const warmUp = { input: workload.input(bench.scaled(size * WARM_UP_SHARE)), times: 1 };
      const smelt = await bench.sandbox();
      // One request can name a blueprint, but cannot carry one.
      const ours = [smelt.byCli(workload.recipe), ...(workload === PIECES ? [] : [smelt.byHttp(workload.recipe)])];
      yield* compare(bench, { ...workload, input, warmUp, rounds: bench.rounds, ours, theirs: theirs(bench), targets });
    },
  };
}

const WORD_CONTEST = {
  theirs: (bench: Bench): Runner[] => [...duckDbWords(bench), bench.spark.runner(...SPARK_TWO_STEPS)],
  targets: { DuckDB: 2, 'warm Spark': 6 },
};

const small: Case = {
  name: 'small',
  about: '`words` on 10 KB, from request to result, against warm Spark',
  async *run(bench) {
    const input = PROSE.input(SMALL_BYTES);
    const smelt = await bench.sandbox();
    yield* compare(bench, {
      ...PROSE,
      input,
      warmUp: { input, times: bench.scaled(20, 2) },
      rounds: bench.rounds * SMALL_RUNS_A_ROUND,
      ours: [smelt.byOneRequest(PROSE.recipe), smelt.byHttp(PROSE.recipe)],
      theirs: [SPARK_ONE_STEP, SPARK_TWO_STEPS].map((form) => bench.spark.runner(...form)),
      targets: { 'warm Spark': 10 },
    });
  },
};

const cold: Case = {
  name: 'cold',
  about: '`words` on 10 KB with nothing running, against cold Spark',
  run: (bench) =>
    compare(bench, {
      ...PROSE,
      input: PROSE.input(SMALL_BYTES),
      rounds: bench.rounds,
      ours: [coldRun(PROSE.recipe)],
      theirs: [bench.spark.coldRunner(...SPARK_ONE_STEP)],
      targets: { 'cold Spark': 8 },
    }),
};

export const peerCases: Case[] = [
  large({ name: 'english', workload: ENGLISH, size: 512 * MB, ...WORD_CONTEST }),
  large({ name: 'non-latin', workload: NON_LATIN, size: 512 * MB, ...WORD_CONTEST }),
  large({ name: 'prose', workload: PROSE, size: 512 * MB, theirs: duckDbWords, targets: { DuckDB: 2 } }),
  small,
  cold,
  large({
    name: 'own',
    workload: PIECES,
    size: 111 * MB,
    theirs: (bench) => [sparkPieces(bench)],
    targets: { 'warm Spark': 3 },
  }),
  large({
    name: 'group',
    workload: GROUP,
    size: 400 * MB,
    theirs: (bench) => [sparkGroup(bench), ...duckDbGroup(bench)],
    targets: { 'warm Spark': 3 },
  }),
  large({ name: 'group-json', workload: GROUP_JSON, size: 200 * MB, theirs: duckDbGroupJson, targets: {} }),
  ...['city', 'customer'].map((column) =>
    large({
      name: `orders-${column}`,
      workload: ordersBy(column),
      size: 200 * MB,
      theirs: (bench) => [sparkOrders(bench, column), ...duckDbOrders(bench, column)],
      targets: { 'warm Spark': 3 },
    }),
  ),
  large({ name: 'keys', workload: KEYS, size: 20_000_000, theirs: duckDbKeys, targets: { DuckDB: 1 } }),
];
