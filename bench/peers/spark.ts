import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onPath } from '../../test/support/programs.ts';
import type { Bench } from '../case.ts';
import { CACHE } from '../inputs/cache.ts';
import type { Runner } from '../race.ts';
import type { Launch, Peer } from './peer.ts';
import { WORD_PATTERN } from './word-pattern.ts';

export function installSpark(): Launch {
  const prefix = join(CACHE, 'spark');
  if (!onPath('java')) throw new Error('it needs Java 17 or later');
  if (!existsSync(join(prefix, 'bin/pyspark'))) {
    if (!onPath('micromamba')) throw new Error('installing it needs micromamba');
    console.error(`  installing Spark in ${prefix}`);
    execFileSync('micromamba', ['create', '-qy', '-p', prefix, '-c', 'conda-forge', 'pyspark', 'python']);
  }
  const python = join(prefix, 'bin/python');
  return {
    command: [python, fileURLToPath(new URL('spark.py', import.meta.url))],
    env: { SPARK_LOCAL_IP: '127.0.0.1', PYSPARK_PYTHON: python },
  };
}

type Form = Parameters<Peer['runner']>;

const query = (form: string | undefined, sql: string, schema?: string): Form => [
  form,
  (input, output) => ({ sql, schema, input, output }),
];

const wordsIn = (column: string): string =>
  `explode(regexp_extract_all(replace(lower(${column}), "’", "'"), r"${WORD_PATTERN}", 0))`;

/** One partition at the end: a sort over several would first compute everything once more, to sample it. */
const totals = (from: string, total: string): string =>
  `SELECT /*+ REPARTITION(1) */ * FROM (SELECT word, ${total} AS total FROM (${from}) GROUP BY word)
   SORT BY total DESC, word`;

export const SPARK_TWO_STEPS = query(
  'two steps',
  totals(
    `SELECT ${wordsIn('piece')} AS word, n FROM (
       SELECT piece, count(*) AS n FROM (SELECT explode(split(value, ' ')) AS piece FROM input)
       WHERE piece <> '' GROUP BY piece)`,
    'sum(n)',
  ),
);

export const SPARK_ONE_STEP = query('one step', totals(`SELECT ${wordsIn('value')} AS word FROM input`, 'count(*)'));

export const sparkGroup = ({ spark }: Bench): Runner =>
  spark.runner(
    ...query(
      undefined,
      'SELECT station, count(*), min(t), max(t), avg(t) FROM input GROUP BY station ORDER BY station',
      'station STRING, t DOUBLE',
    ),
  );

export const sparkOrders = ({ spark }: Bench, column: string): Runner =>
  spark.runner(
    ...query(
      undefined,
      `SELECT /*+ REPARTITION(1) */ ${column}, count(*), sum(price) FROM input GROUP BY ${column} SORT BY ${column}`,
      'id LONG, day DATE, city STRING, customer STRING, product STRING, quantity INT, price DECIMAL(9,2), note STRING',
    ),
  );

export const sparkPieces = ({ spark }: Bench): Runner =>
  spark.runner('PySpark RDD', (input, output) => ({ input, output }));
