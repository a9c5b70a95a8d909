// Seeded random questions about two tables. Each is put both to Smelt and, in SQL, to DuckDB.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { seededRandom } from '../../../shared/platform/random.ts';

export interface Question {
  /** A built-in's name, or else the code of a chain, as an expression. */
  builtin?: string;
  chain?: string;
  params?: Record<string, string>;
  /** The CSV of each input. */
  inputs: Record<string, string>;
  tables: Record<'trips' | 'stations', string>;
  sql: string;
  timeZone?: string;
  isOrdered: boolean;
  /** A row as the cells that DuckDB gives for it. */
  cellsOf(row: { key; value }): unknown[];
}

function dice(seed: number) {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = (choices) => choices[below(choices.length)];
  const some = (choices, chance = 0.4) => choices.filter(() => random() < chance);
  return { below, pick, some };
}

const STATIONS = ['Aker', 'aker', 'Bø', "O'Hare", 'Pier, 9', '50%', 'Ünï'];

function tablesOf({ below, pick }): Question['tables'] {
  const orBlank = (cell) => (below(8) === 0 ? '' : cell);
  const quoted = (cell) => (cell.includes(',') ? `"${cell}"` : cell);
  // The times lie around a new year and a change of the clocks.
  const time = () => new Date(pick([Date.UTC(2024, 11, 28), Date.UTC(2025, 2, 27)]) + below(7 * 86_400) * 1000);
  const trips = Array.from({ length: 20 + below(100) }, (_, id) => [
    id,
    orBlank(pick(['member', 'casual', 'staff'])),
    orBlank(quoted(pick(STATIONS))),
    orBlank(pick([2, 9, 10, 100, -3, -20])),
    orBlank(`r${below(12)}`),
    orBlank(below(40) * 30),
    orBlank(((below(4000) - 500) / 100).toFixed(2)),
    orBlank(time().toISOString().replace('.000', '')),
  ]);
  const stations = Array.from({ length: 3 + below(12) }, (_, code) => [
    code,
    orBlank(quoted(pick([...STATIONS.slice(1), 'Nowhere']))),
    orBlank(pick([2, 9, 10, 7])),
    pick(['Oslo', 'Rome', 'Lima']),
  ]);
  const csv = (header, rows) => `${[header, ...rows.map((row) => row.join())].join('\n')}\n`;
  return {
    trips: csv('id,kind,station,zone,rider,seconds,price,start', trips),
    stations: csv('code,name,area,town', stations),
  };
}

function conditionOf(roll, depth: number): string {
  const { below, pick } = roll;
  if (depth > 0 && below(4) > 0) {
    const [a, b] = [conditionOf(roll, depth - 1), conditionOf(roll, depth - 1)];
    return pick([`${a} and ${b}`, `${a} OR ${b}`, `(${a} or ${b})`, `not ${a}`, `NOT (${a} and ${b})`]);
  }
  const operator = pick(['=', '<>', '!=', '<', '<=', '>', '>=']);
  const not = pick(['', 'not ']);
  return pick([
    `seconds ${operator} ${below(40) * 30}`,
    `${below(30) - 5}.5 ${operator} price`,
    `price ${operator} zone`,
    `station ${operator} '${pick(STATIONS).replace("'", "''")}'`,
    `start ${operator} '${pick(['2025-01-01', '2025-03-30 12:00:00', '2025-03-29T23:00:00Z'])}'`,
    `kind ${not}in ('member', 'staff')`,
    `zone ${not}in (9, -3, 10.0)`,
    `seconds ${not}between 300 and 900`,
    `station ${not}${pick(['like', 'ilike'])} '${pick(['a%', '%e%r%', '_ø', '%, _', '%'])}'`,
    `"${pick(['rider', 'price', 'start'])}" is ${not}null`,
  ]);
}

const PERIODS = {
  year: '%Y',
  month: '%Y-%m',
  week: '%G-W%V',
  day: '%Y-%m-%d',
  hour: '%Y-%m-%dT%H:00',
  minute: '%Y-%m-%dT%H:%M',
};

export function groupQuestion(seed: number): Question {
  const roll = dice(seed);
  const { pick, some, below } = roll;
  const tables = tablesOf(roll);
  const period = pick(Object.keys(PERIODS));
  const by = some(
    [
      ['kind', 'kind'],
      ['zone', 'zone'],
      [`${period}(start)`, `strftime(start, '${PERIODS[period]}')`],
      ['station', 'station'],
    ],
    0.35,
  );
  const percent = pick([0, 10, 95, 99.9, 100]);
  const instant = (extreme) => `strftime(${extreme}(start) AT TIME ZONE 'UTC', '%Y-%m-%dT%H:%M:%SZ')`;
  const figures = some([
    ['sum', 'price', 'sum(price)'],
    ['min', 'price', 'min(price)'],
    ['min', 'start', instant('min')],
    ['max', 'start', instant('max')],
    ['mean', 'seconds', 'avg(seconds)'],
    ['distinct', 'rider', 'count(DISTINCT rider)'],
    ['distinct', 'seconds', 'count(DISTINCT seconds)'],
    ['median', 'seconds', 'median(seconds)'],
    ['percentile', `${percent}:price`, `quantile_cont(price::DOUBLE, ${percent / 100}::DOUBLE)`],
  ]);
  const timeZone = pick(['UTC', 'Europe/Oslo', 'America/St_Johns', 'Asia/Kathmandu']);
  const params = {
    by: by.map(([name]) => name).join(),
    'time-zone': timeZone,
    where: below(3) ? conditionOf(roll, 2) : '',
    order: '',
  };
  for (const [measure, item] of figures) params[measure] = params[measure] ? `${params[measure]},${item}` : item;

  const sortable = figures
    .filter(([measure]) => measure !== 'percentile')
    .map(([measure, item, sql]) => [`${measure}(${item})`, sql]);
  const order = some([['count', 'count(*)'], ...sortable, ...by], 0.2).map((term) => [...term, pick(['asc', 'desc'])]);
  params.order = order.map(([name, , direction]) => `${name} ${direction}`).join(', ');
  const keys = by.map(([, sql]) => sql);
  const sorted = [
    ...order.map(([, sql, direction]) => `${sql} ${direction} NULLS LAST`),
    ...keys.map((sql) => `${sql} NULLS FIRST`),
  ];
  return {
    builtin: 'group',
    params,
    inputs: { input: tables.trips },
    tables,
    timeZone,
    sql: `SELECT ${[...keys.map((sql) => `${sql}::VARCHAR`), 'count(*)', ...figures.map(([, , sql]) => sql)]} FROM trips
      WHERE ${params.where || 'true'} GROUP BY ${keys.join() || '()'} HAVING count(*) > 0 ORDER BY ${sorted.join() || 1}`,
    isOrdered: true,
    cellsOf: ({ key, value }) => [...(by.length === 0 ? [] : [key].flat()), ...Object.values(value)],
  };
}

const KINDS = ['inner', 'left', 'full', 'anti'];

export function joinQuestion(seed: number): Question {
  const roll = dice(seed);
  const tables = tablesOf(roll);
  const on = roll.pick([['station:name'], ['zone:area'], ['station:name', 'zone:area']]);
  const kind = KINDS[seed % KINDS.length];
  const columns = ['id', 'station', 'rider', ...(kind === 'anti' ? [] : ['code', 'name', 'town'])];
  return {
    builtin: 'join',
    params: { on: on.join(), kind },
    inputs: { left: tables.trips, right: tables.stations },
    tables,
    sql: `SELECT ${columns.map((name) => `${name}::VARCHAR`)} FROM trips ${kind} JOIN stations ON ${on.join(' AND ').replaceAll(':', ' = ')}`,
    isOrdered: false,
    cellsOf: ({ value }) => columns.map((name) => value[name]),
  };
}

/** The code uses everything that the package exports by its own name. */
export function chainQuestion(seed: number): Question {
  const roll = dice(seed);
  const { pick, below } = roll;
  const tables = tablesOf(roll);
  const least = below(20) * 30;
  const all = `input('trips', { records: 'csv', columns: { id: 'number', station: 'text', rider: 'text', seconds: 'number?' } })`;
  const [trips, tripsSql] = pick([
    [all, 'trips'],
    [`${all}.filter((trip) => trip.seconds > ${least})`, `(FROM trips WHERE seconds > ${least})`],
    [`${all}.union(${all}.filter((trip) => trip.id % 3 === 0))`, '(FROM trips UNION ALL FROM trips WHERE id % 3 = 0)'],
    [
      `${all}.flatMap((trip) => Array(trip.id % 3).fill(trip))`,
      '(SELECT trips.* FROM trips, range(2) AS copies(n) WHERE n < id % 3)',
    ],
    [
      `${all}.distinct((trip) => [trip.station, trip.rider])`,
      '(FROM trips QUALIFY id = min(id) OVER (PARTITION BY station, rider))',
    ],
    [
      `${all}.sortBy((trip) => trip.seconds, 'desc').take(15)`,
      '(FROM trips ORDER BY seconds DESC NULLS LAST, id LIMIT 15)',
    ],
  ]);
  const kind = KINDS[seed % KINDS.length];
  const joined = `${trips}.join(input('stations', 'csv'), (trip) => trip.station || null, (station) => station.name || null, { kind: '${kind}' })`;
  const pairs = kind === 'anti' ? `${joined}.map((trip) => [trip, null])` : joined;
  const from = `(SELECT ${kind === 'anti' ? 'NULL AS' : ''} town, id, rider, seconds FROM ${tripsSql} ${kind} JOIN stations ON station = name)`;
  const byTown = `${pairs}.groupBy(([, station]) => station?.town ?? null)`;
  const [chain, sql, isOrdered] = pick([
    [
      `${byTown}.combine(([trip]) => trip?.seconds, together({ count, sum, max, distinct, median, p90: percentile(90) }))`,
      `SELECT town, count(*), sum(seconds), max(seconds), count(DISTINCT seconds), median(seconds), quantile_cont(seconds, 0.9)
       FROM ${from} WHERE seconds IS NOT NULL GROUP BY town ORDER BY town NULLS FIRST`,
      true,
    ],
    [
      `${byTown}.reduce((_, pairs) => ({ pairs: [...pairs].length })).sortBy((row) => row.value.pairs, 'desc').take(2)`,
      `SELECT town, count(*) FROM ${from} GROUP BY town ORDER BY 2 DESC, town NULLS FIRST LIMIT 2`,
      true,
    ],
    [
      `${pairs}.map(([trip, station]) => ({ town: station?.town ?? null, rider: trip?.rider || null })).distinct().map((value) => ({ key: 0, value }))`,
      `SELECT DISTINCT 0, town, rider FROM ${from}`,
      false,
    ],
    [
      `((counts) => counts.join(counts.groupBy(() => 0).combine((row) => row.value, sum), () => 0, (all) => all.key))(${byTown}.combine(count))
        .map(([town, all]) => ({ key: town.key, value: { share: town.value / all.value } }))`,
      `SELECT town, count(*) / sum(count(*)) OVER () FROM ${from} GROUP BY town ORDER BY town NULLS FIRST`,
      true,
    ],
  ]);
  return { chain, inputs: tables, tables, sql, isOrdered, cellsOf: ({ key, value }) => [key, ...Object.values(value)] };
}

/** Empty text is DuckDB's NULL, and its doubles are off in the last digits. */
function comparable(rows: unknown[][], isOrdered: boolean): string[] {
  const cell = (value) =>
    typeof value === 'number' || typeof value === 'bigint' ? Number(Number(value).toFixed(7)) : value || null;
  const lines = rows.map((row) => JSON.stringify(row.map(cell)));
  return isOrdered ? lines : lines.sort();
}

export const answerIn = (rows, { cellsOf, isOrdered }: Question) => comparable(rows.map(cellsOf), isOrdered);

const TYPES = {
  trips:
    "id: 'INT', kind: 'TEXT', station: 'TEXT', zone: 'INT', rider: 'TEXT', seconds: 'INT', price: 'DECIMAL(9,2)', start: 'TIMESTAMPTZ'",
  stations: "code: 'INT', name: 'TEXT', area: 'INT', town: 'TEXT'",
};

let connecting: Promise<DuckDBConnection> | undefined;

/** Writes the tables to `folder`, and gives DuckDB's answer. */
export async function duckDbAnswer({ tables, sql, timeZone = 'UTC', isOrdered }: Question, folder: string) {
  connecting ??= DuckDBInstance.create(':memory:', { threads: '1' }).then((database) => database.connect());
  const duckDb = await connecting;
  await duckDb.run(`SET TimeZone = '${timeZone}'`);
  for (const [name, csv] of Object.entries(tables)) {
    const file = join(folder, `${name}.csv`);
    writeFileSync(file, csv);
    await duckDb.run(
      `CREATE OR REPLACE TABLE ${name} AS FROM read_csv('${file}', auto_detect = false, header = true, columns = {${TYPES[name]}})`,
    );
  }
  return comparable((await duckDb.runAndReadAll(sql)).getRowsJS(), isOrdered);
}
