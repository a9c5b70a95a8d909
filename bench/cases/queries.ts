import { aim, type Bench, type Case, MB } from '../case.ts';
import { customersCsv, hotKeyCsv, ordersCsv, productsCsv } from '../inputs/records.ts';
import { formatCount, formatTime } from '../measure.ts';
import { duckDbOverOrders } from '../peers/duckdb.ts';
import { compare, type Runner } from '../race.ts';
import { assertSameRows, readRows, readSmeltRows } from '../rows.ts';
import { ownBlueprint } from '../smelt.ts';
import { pageRank } from './pagerank.ts';

interface Query {
  name: string;
  work: string;
  size: number;
  /** What follows `smelt run`, for a file of orders. */
  args(orders: string, bench: Bench): string[];
  theirs(bench: Bench): Runner;
  /** Puts the rows of either contender in one form. */
  canonical?(rows: string): string;
  targets?: Record<string, number>;
}

function caseOf({ name, work, size, args, theirs, canonical = (rows) => rows, targets = { DuckDB: 1 } }: Query): Case {
  return {
    name,
    about: `${work}, against ${Object.keys(targets)[0]}`,
    async *run(bench) {
      const smelt = await bench.sandbox();
      const ours = smelt.runner('`smelt run`', (input, output) =>
        smelt.cli('run', ...args(input, bench), '-o', output),
      );
      yield* compare(bench, {
        work,
        input: ordersCsv(bench.scaled(size)),
        warmUp: { input: ordersCsv(bench.scaled(size / 20)), times: 1 },
        format: 'csv',
        rounds: bench.rounds,
        ours: [{ ...ours, read: (output) => canonical(readSmeltRows(output)) }],
        theirs: [{ ...theirs(bench), read: (output) => canonical(readRows(output)) }],
        targets,
      });
    },
  };
}

/** Neither contender promises an order for a join, and each has its own rule for which cells to quote. */
const inAnyOrder = (rows: string): string => rows.replaceAll('"', '').split('\n').sort().join('\n');

const join = (name: string, work: string, right: (bench: Bench) => string, on: [string, string]): Query => ({
  name,
  work,
  size: 100 * MB,
  args: (orders, bench) => ['join', `left=${orders}`, `right=${right(bench)}`, '-p', `on=${on.join(':')}`],
  theirs: (bench) =>
    duckDbOverOrders(
      bench,
      `SELECT ${on[0]}, * FROM orders JOIN read_csv('${right(bench)}', all_varchar = true) ON ${on.join(' = ')}`,
    ),
  canonical: inAnyOrder,
});

const hotKeys: Case = {
  name: 'hot-keys',
  about: '`join` where one key has millions of left rows, and another millions of right rows',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const count = bench.scaled(4_000_000);
    const sides = [`left=${hotKeyCsv('a', 'b', count)}`, `right=${hotKeyCsv('b', 'a', count)}`];
    const id = (await smelt.cli('run', 'join', ...sides, '-p', 'on=k', '--detach')).trim();
    const { createdAt, endedAt } = await smelt.json('GET', `/jobs/${id}?wait=true`);
    const output = bench.scratch('sums.csv');
    await smelt.cli('run', 'group', '--from', id, '-p', 'by=k', '-p', 'sum=a,b', '-o', output);
    const total = (count * (count + 1)) / 2;
    const rows = `a,${count},${total},${count}\nb,${count},${count},${total}\n`;
    assertSameRows({ by: 'arithmetic', rows }, { by: 'Smelt', rows: readSmeltRows(output) });
    const work = `\`join\` with a key of ${formatCount(count)} rows on each side`;
    yield { work, smelt: formatTime(Number(endedAt) - createdAt), ...aim('exact', true) };
  },
};

const queries: Query[] = [
  join('join-small', '`join` with 5,000 products', productsCsv, ['product', 'code']),
  join('join-large', '`join` with a million customers', (bench) => customersCsv(bench.scaled(1_000_000)), [
    'customer',
    'email',
  ]),
  {
    name: 'distinct',
    work: '`group` with `distinct` customers',
    size: 200 * MB,
    args: (orders: string) => ['group', orders, '-p', 'by=city', '-p', 'distinct=customer'],
    theirs: (bench: Bench) =>
      duckDbOverOrders(
        bench,
        'SELECT city, count(*), count(DISTINCT customer) FROM orders GROUP BY city ORDER BY city',
      ),
  },
  {
    name: 'percentiles',
    work: '`group` with `median` and `percentile`, by month',
    size: 200 * MB,
    args: (orders: string) => [
      'group',
      orders,
      '-p',
      'by=month(day)',
      '-p',
      'median=price',
      '-p',
      'percentile=95:price',
    ],
    theirs: (bench: Bench) =>
      duckDbOverOrders(
        bench,
        `SELECT month, n, cuts[1], cuts[2] FROM (
           SELECT strftime(day, '%Y-%m') AS month, count(*) AS n, quantile_cont(price::DOUBLE, [0.5, 0.95]::DOUBLE[]) AS cuts
           FROM orders GROUP BY month) ORDER BY month`,
      ),
    // DuckDB interpolates in doubles.
    canonical: (rows: string) => rows.replace(/(?<=,)[\d.]+/g, (number) => Number(number).toFixed(4)),
  },
  {
    name: 'one-group',
    work: '`group` with `distinct` and `median` of ids, all in one group',
    size: 500 * MB,
    args: (orders: string) => ['group', orders, '-p', 'distinct=id,customer', '-p', 'median=id'],
    theirs: (bench: Bench) =>
      duckDbOverOrders(bench, 'SELECT count(*), count(DISTINCT id), count(DISTINCT customer), median(id) FROM orders'),
    canonical: (rows: string) => rows.replace(/[\d.]+/g, (number) => `${Number(number)}`).replace(/^,/, ''),
  },
  {
    name: 'chain',
    work: 'A chain that filters, joins and groups',
    size: 200 * MB,
    args: (orders: string) => [ownBlueprint('orders-chain.ts'), `orders=${orders}`, `products=${productsCsv()}`],
    theirs: ({ spark }: Bench) =>
      spark.runner('PySpark RDD', (input, output) => ({ input, output, products: productsCsv() })),
    targets: { 'warm Spark': 5 },
  },
];

export const queryCases: Case[] = [...queries.map(caseOf), hotKeys, pageRank];
