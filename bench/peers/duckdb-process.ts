import { createInterface } from 'node:readline';
import { DuckDBInstance, version } from '@duckdb/node-api';

console.log(`DuckDB ${version()}`);
for await (const line of createInterface(process.stdin)) {
  const { sql, settings } = JSON.parse(line);
  // A new database each time, so that no file stays cached in it.
  const database = await DuckDBInstance.create(':memory:', settings);
  const connection = await database.connect();
  await connection.run(sql);
  console.log('done');
  connection.closeSync();
  database.closeSync();
}
