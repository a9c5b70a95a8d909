import { statSync } from 'node:fs';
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

const wordListOf = (column: string): string =>
  `regexp_extract_all(replace(lower(${column}), '’', ''''), ${literal(WORD_PATTERN)})`;
const wordsIn = (column: string): string => `unnest(${wordListOf(column)})`;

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

export const duckDbOrdersJson = ({ duckdb }: Bench): Runner[] => [
  query(
    duckdb,
    undefined,
    (input) =>
      `SELECT city, count(*), sum(price)
       FROM read_json(${literal(input)}, columns = {city: 'VARCHAR', price: 'DECIMAL(9,2)'}, format = 'newline_delimited')
       GROUP BY city ORDER BY city`,
  ),
];

export const duckDbParquet = ({ duckdb }: Bench): Runner[] => [
  query(
    duckdb,
    undefined,
    (input) => `SELECT city, count(*), sum(price) FROM ${literal(input)} GROUP BY city ORDER BY city`,
  ),
];

/** `requests` has the columns `time`, `request`, `status` and `bytes`. An hour is read as a time only once it is grouped. */
const traffic = (requests: string): string =>
  `WITH sums AS (
     SELECT status, time[:14] AS hour, split_part(split_part(request, ' ', 2), '?', 1) AS path,
       count(*) AS n, sum(bytes::BIGINT) AS bytes
     FROM (${requests}) GROUP BY GROUPING SETS ((), (status), (hour), (path))),
   named AS (
     SELECT 1 + list_position([status IS NOT NULL, hour IS NOT NULL, path IS NOT NULL], true) AS section, n, bytes,
       coalesce(status, strftime(strptime(hour, '%d/%b/%Y:%H'), '%Y-%m-%dT%H:00:00Z'), path, 'all') AS name FROM sums)
   SELECT ['total', 'status', 'hour', 'path'][coalesce(section, 1)], name, n, bytes FROM named
   ORDER BY section NULLS FIRST, if(section = 4, -n, 0), name`;

const filesOf = (input: string): string => (statSync(input).isDirectory() ? `${input}/*` : input);
const LOG_FIELDS = ['client', 'ident', 'user', 'time', 'zone', 'request', 'status', 'bytes', 'referrer', 'agent'];
const LOG_PATTERN = String.raw`^\S+ \S+ \S+ \[([^\]]+)\] "([^"]*)" (\d{3}) (\d+)`;

export const duckDbLog = ({ duckdb }: Bench): Runner[] => [
  query(duckdb, 'as CSV', (input) =>
    traffic(
      `SELECT time[2:] AS time, request, status, bytes FROM read_csv(${literal(filesOf(input))}, auto_detect = false,
         header = false, delim = ' ', quote = '"', columns = {${LOG_FIELDS.map((name) => `"${name}": 'VARCHAR'`)}})`,
    ),
  ),
  query(duckdb, 'by a pattern', (input) =>
    traffic(
      `SELECT unnest(regexp_extract(line, ${literal(LOG_PATTERN)}, ['time', 'request', 'status', 'bytes']))
       FROM ${lines(filesOf(input))}`,
    ),
  ),
];

export const duckDbGrep = ({ duckdb }: Bench, pattern: string): Runner =>
  query(duckdb, undefined, (input) => `FROM ${lines(input)} WHERE regexp_matches(line, ${literal(pattern)})`);

export const duckDbSort = ({ duckdb }: Bench): Runner =>
  query(duckdb, undefined, (input) => `FROM ${lines(input)} ORDER BY line`);

/** A phrase may cross a line break, so the file is read whole and cut at its blank lines. */
export const duckDbPhrases = ({ duckdb }: Bench): Runner[] => [
  query(
    duckdb,
    undefined,
    (input) =>
      `WITH paragraphs AS MATERIALIZED (
         SELECT unnest(regexp_split_to_array(content, '\\n[ \\t]*\\n')) AS text FROM read_text(${literal(input)})),
       lists AS (SELECT ${wordListOf('text')} AS words FROM paragraphs),
       pairs AS (SELECT unnest(words[:-2]) || ' ' || unnest(words[2:]) AS phrase FROM lists)
       SELECT phrase, count(*) AS total FROM pairs GROUP BY phrase ORDER BY total DESC, phrase`,
  ),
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
