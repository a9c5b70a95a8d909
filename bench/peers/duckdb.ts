import { fileURLToPath } from 'node:url';
import type { Bench } from '../case.ts';
import type { Runner } from '../race.ts';
import { readRows } from '../rows.ts';
import type { Launch, Peer } from './peer.ts';
import { WORD_PATTERN } from './word-pattern.ts';

export const installDuckDb = (): Launch => ({
  command: [process.execPath, '--import', 'tsx', fileURLToPath(new URL('duckdb-process.ts', import.meta.url))],
});

export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** The quickest way to lines: nothing is sniffed, and nothing is a quote. */
const lines = (file: string): string =>
  `read_csv(${literal(file)}, columns = {line: 'VARCHAR'}, auto_detect = false, header = false,
    delim = '\x01', quote = '', escape = '', new_line = '\\n')`;

const wordsIn = (column: string): string =>
  `unnest(regexp_extract_all(replace(lower(${column}), '’', ''''), ${literal(WORD_PATTERN)}))`;

function query(duckdb: Peer, form: string | undefined, select: (input: string) => string, settings = {}): Runner {
  return duckdb.runner(form, (input, output) => ({
    sql: `COPY (${select(input)}) TO ${literal(output)} (FORMAT csv, HEADER false)`,
    settings,
  }));
}

/** Counts the pieces between spaces, and then applies the pattern to each distinct piece. */
const twoSteps = (input: string, filter = ''): string =>
  `WITH pieces AS (SELECT unnest(string_split(line, ' ')) AS piece FROM ${lines(input)}),
     counted AS (SELECT piece, count(*) AS n FROM pieces ${filter} GROUP BY piece)
   SELECT word, sum(n)::BIGINT AS total FROM (SELECT ${wordsIn('piece')} AS word, n FROM counted)
   GROUP BY word ORDER BY total DESC, word`;

const oneStep = (input: string): string =>
  `SELECT word, count(*) AS total FROM (SELECT ${wordsIn('line')} AS word FROM ${lines(input)})
   GROUP BY word ORDER BY total DESC, word`;

export const duckDbWords = ({ duckdb }: Bench): Runner[] => [
  query(duckdb, 'two steps', twoSteps),
  query(duckdb, 'two steps, no empty pieces', (input) => twoSteps(input, "WHERE piece <> ''")),
  query(duckdb, 'one step', oneStep),
];

/** `table` gives the call that reads the readings. */
const groupForms = (duckdb: Peer, table: (file: string, columns: string) => string): Runner[] =>
  ['DOUBLE', 'DECIMAL(4,1)'].map((type) =>
    query(
      duckdb,
      type.toLowerCase(),
      (input) =>
        `SELECT station, count(*), min(temperature), max(temperature), avg(temperature)
         FROM ${table(literal(input), `columns = {station: 'VARCHAR', temperature: '${type}'}`)}
         GROUP BY station ORDER BY station`,
    ),
  );

export const duckDbGroup = ({ duckdb }: Bench): Runner[] =>
  groupForms(duckdb, (file, columns) => `read_csv(${file}, ${columns}, auto_detect = false, header = true)`);

export const duckDbGroupJson = ({ duckdb }: Bench): Runner[] =>
  groupForms(duckdb, (file, columns) => `read_json(${file}, ${columns}, format = 'newline_delimited')`);

/** `select` reads the input as the table `orders`. */
export const duckDbOverOrders = ({ duckdb }: Bench, select: string): Runner =>
  query(
    duckdb,
    undefined,
    (input) =>
      `WITH orders AS (
         FROM read_csv(${literal(input)}, auto_detect = false, header = true, quote = '"', escape = '"', columns = {
           id: 'BIGINT', day: 'DATE', city: 'VARCHAR', customer: 'VARCHAR', product: 'VARCHAR', quantity: 'INTEGER',
           price: 'DECIMAL(9,2)', note: 'VARCHAR'}))
       ${select}`,
  );

export const duckDbOrders = (bench: Bench, column: string): Runner[] => [
  duckDbOverOrders(bench, `SELECT ${column}, count(*), sum(price) FROM orders GROUP BY ${column} ORDER BY ${column}`),
];

export const duckDbKeys = ({ duckdb, scratch }: Bench): Runner[] => [
  query(duckdb, '256 MB limit', (input) => `SELECT line, count(*) FROM ${lines(input)} GROUP BY line ORDER BY line`, {
    memory_limit: '256MiB',
    temp_directory: scratch('duckdb'),
  }),
];

/** The rows that `words` must give for a file. */
export async function expectedWords(bench: Bench, input: string): Promise<string> {
  const output = bench.scratch('expected.csv');
  await duckDbWords(bench)[0].run(input, output);
  return readRows(output);
}
