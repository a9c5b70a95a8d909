import { rerunOnMongoDb } from './rerun.ts';

rerunOnMongoDb(
  'engine/input/cases.test.ts',
  'engine/input/compression.test.ts',
  'engine/input/documents.test.ts',
  'engine/input/files.test.ts',
  'engine/input/json-arrays.test.ts',
  'engine/input/logs.test.ts',
  'engine/input/parquet.test.ts',
  'engine/input/prepare.test.ts',
  'engine/input/survey.test.ts',
  'engine/input/tables.test.ts',
  'engine/input/totals.test.ts',
  'engine/input/workbooks.test.ts',
);
