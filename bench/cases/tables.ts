import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { XlsxWriter } from '../../shared/formats/xlsx/writer.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { type Bench, type Case, type Finding, MB } from '../case.ts';
import { distinctKeys } from '../inputs/records.ts';
import { formatCount, formatRatio, formatTime, timed } from '../measure.ts';
import { literal } from '../peers/duckdb.ts';
import { assertSameRows, readSmeltRows } from '../rows.ts';
import { runArgs, type Smelt, WORDS } from '../smelt.ts';
import { GROUP } from '../workloads.ts';

/** As CSV, this is about a million rows. */
const WORKBOOK_BYTES = 13 * MB;
const BLOCK_ROWS = 10_000;

function writeWorkbook(csv: string, path: string): void {
  const [headings, ...lines] = readFileSync(csv, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(','));
  const rows = lines.map(([station, temperature]) => [station, Number(temperature)]);
  const writer = new XlsxWriter(headings);
  writer.survey(rows);
  writeFileSync(path, writer.opening());
  for (let block = 0; block * BLOCK_ROWS < rows.length; block++) {
    appendFileSync(path, writer.block(block, rows.slice(block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS)));
  }
  appendFileSync(path, writer.closing());
}

/** Times `group` on a CSV file, and gives a function that does so on the same table in another form. */
async function against(
  bench: Bench,
  smelt: Smelt,
  csv: string,
): Promise<(form: string, input: string) => Promise<Finding>> {
  const run = async (by: string, input: string): Promise<{ by: string; ms: number; rows: string }> => {
    const output = bench.scratch('rows.csv');
    return {
      by,
      ms: await timed(() => smelt.cli(...runArgs(GROUP.recipe, input, output))),
      rows: readSmeltRows(output),
    };
  };
  await run('CSV', csv);
  const plain = await run('CSV', csv);
  return async (form, input) => {
    const other = await run(form, input);
    assertSameRows(plain, other);
    return {
      work: `\`group\`, ${formatSize(statSync(csv).size)} of CSV as ${form}`,
      smelt: formatTime(other.ms),
      against: `CSV ${formatTime(plain.ms)}: ${formatRatio(other.ms / plain.ms)}`,
    };
  };
}

const reading: Case = {
  name: 'tables',
  about: '`group` on Parquet from DuckDB and Spark, a JSON array and a workbook, against the same table as CSV',
  async *run(bench) {
    const { duckdb, spark, scratch } = bench;
    const smelt = await bench.sandbox();
    const csv = GROUP.input(bench.scaled(200 * MB));
    const timeAs = await against(bench, smelt, csv);
    const table = `read_csv(${literal(csv)}, header = true, columns = {station: 'VARCHAR', temperature: 'DECIMAL(4,1)'})`;
    for (const [form, name, query, options] of [
      ['Parquet from DuckDB', 'a.parquet', `FROM ${table}`, 'FORMAT parquet'],
      ['Parquet with zstd', 'z.parquet', `FROM ${table}`, 'FORMAT parquet, COMPRESSION zstd'],
      ['one JSON array', 'a.json', `FROM ${table}`, 'FORMAT json, ARRAY true'],
      [
        'Extended JSON',
        'e.json',
        `SELECT station, {'$numberDecimal': temperature::VARCHAR} AS temperature FROM ${table}`,
        'FORMAT json',
      ],
    ]) {
      await duckdb.ask({ sql: `COPY (${query}) TO ${literal(scratch(name))} (${options})`, settings: {} });
      yield await timeAs(form, scratch(name));
    }

    const absence = await spark.absence();
    if (absence) yield { work: '`group`, Parquet from Spark', smelt: '', against: absence, outcome: 'not run' };
    else {
      await spark.ask({ input: csv, schema: 'station STRING, temperature DECIMAL(4,1)', parquet: scratch('spark') });
      yield await timeAs('Parquet from Spark', scratch('spark'));
    }

    const sheet = GROUP.input(bench.scaled(WORKBOOK_BYTES));
    writeWorkbook(sheet, scratch('a.xlsx'));
    yield await (await against(bench, smelt, sheet))('a workbook', scratch('a.xlsx'));
  },
};

const writing: Case = {
  name: 'exports',
  about: 'A large result as Parquet and as a workbook, against CSV',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const rows = bench.scaled(1_000_000);
    const job = (await smelt.cli('run', WORDS.blueprint, distinctKeys(rows), '--detach')).trim();
    const save = (name: string): Promise<number> => timed(() => smelt.cli('result', job, '-o', bench.scratch(name)));
    await save('rows.csv');
    const csvMs = await save('rows.csv');
    for (const name of ['rows.parquet', 'rows.xlsx']) {
      const ms = await save(name);
      const work = `${formatCount(rows)} rows to \`${name}\`, ${formatSize(statSync(bench.scratch(name)).size)}`;
      yield { work, smelt: formatTime(ms), against: `CSV ${formatTime(csvMs)}: ${formatRatio(ms / csvMs)}` };
    }
  },
};

export const tableCases = [reading, writing];
