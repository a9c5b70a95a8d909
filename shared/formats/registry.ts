import type { Chunk, FileLayout, InputOptions } from '../model/input-options.ts';
import { bson, bsonAsText } from './bson/format.ts';
import { csv, tsv } from './csv/format.ts';
import { DOCUMENT_FORMATS } from './documents/format.ts';
import type { FileTop, Format } from './format.ts';
import { jsonArray, jsonLines } from './json/format.ts';
import { storedRows } from './json/stored-rows.ts';
import { accessLog, isLog } from './logs/access-log.ts';
import type { TableWriterLoader } from './table-writer.ts';
import { lines, paragraphs, text, wholeBytes, wholeFile } from './text/formats.ts';
import { typedRows } from './typed-rows.ts';

/** The formats, by the name that a step's `input` gives. `table` stands for whichever of them recognises a file. */
export const FORMATS: Readonly<Record<Exclude<InputOptions['records'], 'table'>, Format>> = {
  lines,
  paragraphs,
  file: wholeFile,
  text,
  jsonl: jsonLines,
  csv,
  'access-log': accessLog,
  bytes: wholeBytes,
};

/** The format of a file whose top has been read. Lines from another step have no top, and are JSON unless they have a header. */
export function formatOf(
  { records }: InputOptions,
  layout: FileLayout & Pick<Chunk, 'hasTypedRows' | 'hasStoredRows' | 'isBson'>,
): Format {
  if (layout.csv) return csv;
  if (layout.log) return accessLog;
  if (layout.isBson) return records === 'csv' ? bsonAsText : bson;
  if (layout.hasTypedRows) return typedRows;
  if (layout.hasStoredRows) return storedRows;
  if (layout.isDocument && DOCUMENT_FORMATS[records]) return DOCUMENT_FORMATS[records];
  return records === 'table' || records === 'csv' ? jsonLines : FORMATS[records];
}

/** The format in which to read the top of a file. */
export function recognise(options: InputOptions, top: FileTop): Format {
  if (top.madeFrom) return top.madeFrom === 'xlsx' ? csv : jsonLines;
  if (top.continued?.csv || top.continued?.isJson || top.continued?.log) return formatOf(options, top.continued);
  if (options.records !== 'table') return FORMATS[options.records];
  if (isLog(top, options)) return accessLog;
  return Object.values(FORMATS).find((format) => format.recognises?.(top)) ?? csv;
}

/** Copies just the layout out of a larger object, to be stored or passed on. */
export const layoutOf = ({ csv, isJson, isDocument, log }: FileLayout): FileLayout => ({
  csv,
  isJson,
  isDocument,
  log,
});

/** The names in a file's header, if its format has one. */
export const columnsOf = (layout: FileLayout): readonly string[] | undefined => layout.csv?.columns;

/** The formats of text that a result can be written in, by the name that users give. */
export const OUTPUT_FORMATS = { jsonl: jsonLines, json: jsonArray, csv, tsv };

/** The binary formats that a result can be written in. */
export const TABLE_WRITERS = {
  parquet: async (headings) => new (await import('./parquet/writer.ts')).ParquetWriter(headings),
  xlsx: async (headings) => new (await import('./xlsx/writer.ts')).XlsxWriter(headings),
} satisfies Record<string, TableWriterLoader>;
