import { existsSync } from 'node:fs';
import { type Bench, type Case, MB } from '../case.ts';
import {
  duckDbGrep,
  duckDbGroup,
  duckDbKeys,
  duckDbLog,
  duckDbOrders,
  duckDbOrdersJson,
  duckDbParquet,
  duckDbPhrases,
  duckDbSort,
  duckDbWords,
  literal,
} from '../peers/duckdb.ts';
import { gnuSort, ripgrep } from '../peers/programs.ts';
import { SPARK_ONE_STEP, SPARK_TWO_STEPS, sparkGroup, sparkOrders, sparkPieces } from '../peers/spark.ts';
import { compare, type Runner } from '../race.ts';
import { coldRun } from '../smelt.ts';
import {
  ENGLISH,
  GREP,
  GREP_PATTERN,
  GROUP,
  GZIPPED_LOGS,
  KEYS,
  LOG,
  NON_LATIN,
  ORDERS_JSON,
  ordersBy,
  PHRASES,
  PIECES,
  PROSE,
  SMALL_BYTES,
  SORT,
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
  /** Turns the workload's input into the file that is raced on. */
  convert?(bench: Bench, input: string): Promise<string>;
}

function large({ name, workload, size, theirs, targets, convert = async (_, input) => input }: Contest): Case {
  return {
    name,
    about: `${workload.work}, against its peers`,
    async *run(bench) {
      const input = await convert(bench, workload.input(bench.scaled(size)));
      const warmUp = { input: await convert(bench, workload.input(bench.scaled(size * WARM_UP_SHARE))), times: 1 };
      const smelt = await bench.sandbox();
      // One plain request can carry neither a blueprint nor a folder.
      const byHttp = workload === PIECES || workload === GZIPPED_LOGS ? [] : [smelt.byHttp(workload.recipe)];
      const ours = [smelt.byCli(workload.recipe), ...byHttp];
      yield* compare(bench, { ...workload, input, warmUp, rounds: bench.rounds, ours, theirs: theirs(bench), targets });
    },
  };
}

const WORD_CONTEST = {
  theirs: (bench: Bench): Runner[] => [...duckDbWords(bench), bench.spark.runner(...SPARK_TWO_STEPS)],
  targets: { DuckDB: 3, 'DuckDB by HTTP': 2.5 },
};

async function asParquet({ duckdb }: Bench, csv: string): Promise<string> {
  const file = csv.replace(/csv$/, 'parquet');
  const rows = `FROM read_csv(${literal(csv)}, types = {price: 'DECIMAL(9,2)'})`;
  if (!existsSync(file)) await duckdb.ask({ sql: `COPY (${rows}) TO ${literal(file)}` });
  return file;
}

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
  large({ name: 'non-latin', workload: NON_LATIN, size: 512 * MB, theirs: duckDbWords, targets: { DuckDB: 2 } }),
  small,
  cold,
  large({
    name: 'own',
    workload: PIECES,
    size: 111 * MB,
    theirs: (bench) => [sparkPieces(bench)],
    targets: { 'warm Spark': 5 },
  }),
  large({
    name: 'group',
    workload: GROUP,
    size: 400 * MB,
    theirs: (bench) => [sparkGroup(bench), ...duckDbGroup(bench)],
    targets: { DuckDB: 1.5 },
  }),
  large({
    name: 'group-json',
    workload: ORDERS_JSON,
    size: 200 * MB,
    theirs: duckDbOrdersJson,
    targets: { DuckDB: 1 },
  }),
  ...Object.entries({ city: 1.5, customer: 1 }).map(([column, target]) =>
    large({
      name: `orders-${column}`,
      workload: ordersBy(column),
      size: 200 * MB,
      theirs: (bench) => [sparkOrders(bench, column), ...duckDbOrders(bench, column)],
      targets: { DuckDB: target },
    }),
  ),
  large({
    name: 'parquet',
    workload: { ...ordersBy('city'), work: '`group` by city, Parquet' },
    size: 500 * MB,
    convert: asParquet,
    theirs: duckDbParquet,
    targets: { DuckDB: 1 },
  }),
  large({ name: 'access-log', workload: LOG, size: 200 * MB, theirs: duckDbLog, targets: { DuckDB: 2 } }),
  large({ name: 'gzipped-logs', workload: GZIPPED_LOGS, size: 200 * MB, theirs: duckDbLog, targets: { DuckDB: 2 } }),
  large({
    name: 'grep',
    workload: GREP,
    size: 200 * MB,
    theirs: (bench) => [duckDbGrep(bench, GREP_PATTERN), ripgrep(GREP_PATTERN)],
    targets: { DuckDB: 1.5 },
  }),
  large({
    name: 'sort',
    workload: SORT,
    size: 200 * MB,
    theirs: (bench) => [duckDbSort(bench), gnuSort],
    targets: { DuckDB: 1 },
  }),
  large({ name: 'phrases', workload: PHRASES, size: 64 * MB, theirs: duckDbPhrases, targets: { DuckDB: 1 } }),
  large({ name: 'keys', workload: KEYS, size: 20_000_000, theirs: duckDbKeys, targets: { DuckDB: 1 } }),
];
