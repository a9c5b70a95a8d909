import { extname } from 'node:path';
import { InputError } from '../model/failure.ts';

/** How a result is written to a file or an object. */
export interface FileFormat {
  format: 'csv' | 'tsv' | 'json' | 'jsonl' | 'parquet' | 'xlsx';
  gzip: boolean;
}

/** Extensions that promise a format which Smelt does not write. */
const UNWRITTEN = new Set(
  `avro orc arrow feather xlsm xlsb xls ods numbers db sqlite sqlite3 duckdb bson xml html htm yaml yml
  pdf doc docx zip tar tgz zst zstd bz2 xz lzma lz4 br snappy 7z rar`.split(/\s+/),
);

/** Only a name asks for these, and `--format` does not override it, since no program would open the file. */
const BINARY_FORMATS = new Map<string, FileFormat['format']>([
  ['parquet', 'parquet'],
  ['pq', 'parquet'],
  ['xlsx', 'xlsx'],
]);

const extensionOf = (file: string): string => extname(file).slice(1).toLowerCase();

/** The format that a file's name asks for, unless `--format` gives one. Refuses a name that could not be lived up to. */
export function fileFormatOf(file: string, given?: FileFormat['format']): FileFormat {
  const gzip = extensionOf(file) === 'gz';
  const extension = extensionOf(gzip ? file.slice(0, -'.gz'.length) : file);
  if (UNWRITTEN.has(extension)) {
    const remedy = 'Name a .csv, .tsv, .json, .jsonl, .parquet or .xlsx file, with .gz after it for gzip';
    throw new InputError(`Cannot write ${file}: Smelt does not write .${extension} files. ${remedy}.`);
  }
  const binary = BINARY_FORMATS.get(extension);
  if (binary) return { format: binary, gzip };
  const tabs = given !== 'jsonl' && ['tsv', 'tab'].includes(extension);
  return {
    format: tabs ? 'tsv' : (given ?? (extension === 'csv' || extension === 'json' ? extension : 'jsonl')),
    gzip,
  };
}

export const MEDIA_TYPES: Record<FileFormat['format'], string> = {
  json: 'application/json; charset=utf-8',
  jsonl: 'application/x-ndjson; charset=utf-8',
  csv: 'text/csv; charset=utf-8',
  tsv: 'text/tab-separated-values; charset=utf-8',
  parquet: 'application/vnd.apache.parquet',
  xlsx: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
};
