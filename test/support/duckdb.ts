import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { folderWith } from './files.ts';

/** The rows of a query, as JSON would hold them. */
export async function duckDb(sql: string) {
  const instance = await DuckDBInstance.create(':memory:', { threads: '1', autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(sql)).getRowsJson();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/** Runs a query in which the view `t` is this Parquet file, and the variable `file` is its path. */
export function queryParquet(bytes: Uint8Array, sql: string) {
  const path = join(folderWith({ 't.parquet': bytes }), 't.parquet');
  return duckDb(`SET VARIABLE file = '${path}'; CREATE VIEW t AS FROM '${path}'; ${sql}`);
}

/** The Parquet file that DuckDB writes for a query. */
export async function parquetOf(select: string, options = '') {
  const path = join(folderWith(), 't.parquet');
  await duckDb(`COPY (${select}) TO '${path}' (FORMAT parquet${options && `, ${options}`})`);
  return readFileSync(path);
}
