// Reads the first rows of a table from a sample of its file, with the code that a job reads the whole file with.
import { isMissing, isNumber } from '../../columns/number-parse.ts';
import { toText } from '../../columns/text.ts';
import { parseTime } from '../../columns/time.ts';
import { StoredContent } from '../../formats/content.ts';
import { FileFault } from '../../formats/faults.ts';
import { formatOf, layoutOf } from '../../formats/registry.ts';
import { checkUtf8 } from '../../formats/text/encoding.ts';
import { type Fields, isPlainObject } from '../../model/data.ts';
import { AdjustableInputError, BadRecord, type Failure, InputError } from '../../model/failure.ts';
import type { InputLimits } from '../../model/input.ts';
import type { SplitPoint } from '../../model/input-cursor.ts';
import type { InputOptions } from '../../model/input-options.ts';
import type { FileSample, PreviewColumn, TablePreview } from '../../model/preview.ts';
import { describeLayout } from '../../model/table-findings.ts';
import { tooManyBad } from '../../model/task-stats.ts';
import { MemoryIo, writeWhole } from '../../store/blob-io.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import { StoreError } from '../../store/store.ts';
import { failureFor } from './advice.ts';
import type { TextFile } from './chunker.ts';
import { FileOpener } from './file-opener.ts';
import { FileSplitter, firstPointOf } from './file-splitter.ts';
import type { UploadTask } from './task.ts';

const SHOWN_ROWS = 8;
/** The kinds and the names of the columns are judged by more rows than are shown. */
const READ_ROWS = 100;
const MOST_COLUMNS = 500;
const LONGEST_CELL = 200;
/** All that is unpacked may be held in memory. */
const LIMITS: InputLimits = { recordBytes: 1 << 20, expandedBytes: 48 << 20, archiveEntries: 100_000 };

/** The bytes between a sample's two parts are in no blob, so reading them throws. One with no tail passes for a whole file. */
function contentOf(io: MemoryIo, bytes: Buffer, { size, tail }: FileSample): StoredContent {
  const head = bytes.length - tail;
  const unsent = tail > 0 ? size - bytes.length : 0;
  const extents = [
    writeWhole(io, 'head', bytes.subarray(0, head)),
    { name: 'unsent', size: unsent },
    writeWhole(io, 'tail', bytes.subarray(head)),
  ];
  return new StoredContent(new BlobWindow(io), extents, 0, bytes.length + unsent);
}

function kindOf(cells: string[]): PreviewColumn['kind'] {
  const filled = cells.filter((cell) => cell !== '' && !isMissing(cell));
  if (filled.length === 0) return 'text';
  return filled.every(isNumber) ? 'number' : filled.every((cell) => parseTime(cell)) ? 'date' : 'text';
}

function describe({ csv, log, madeFrom }: SplitPoint): string {
  if (log) return 'an access log';
  const format = madeFrom ?? (csv ? 'csv' : 'json');
  return describeLayout({ format, headerLine: csv?.headerLine, delimiter: madeFrom ? undefined : csv?.delimiter });
}

async function readTable(task: UploadTask, text: TextFile): Promise<TablePreview> {
  const { file, content } = text;
  const start = (await firstPointOf(task, text, [])) as SplitPoint;
  const format = formatOf(task.format, start);
  const end = (await new FileSplitter(task, format, text).next(start)) ?? start;
  const bytes = content.read(start.position, end.position);
  checkUtf8(bytes, file, () => start.line);
  const reader = format.readRecords({ bytes, file, line: start.line, ...layoutOf(start) });
  const records: Fields[] = [];
  let failure: Failure | undefined;
  while (records.length < READ_ROWS) {
    try {
      if (!reader.next()) break;
      if (isPlainObject(reader.record)) records.push(reader.record as Fields);
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      failure ??= tooManyBad(error.message, { file, line: reader.line, text: reader.text().slice(0, LONGEST_CELL) }, 0);
    }
  }
  const names = (start.csv?.columns ?? [...new Set(records.flatMap(Object.keys))]).slice(0, MOST_COLUMNS);
  const cellOf = (record: Fields, name: string): string =>
    Object.hasOwn(record, name) ? toText(record[name]).slice(0, LONGEST_CELL) : '';
  return {
    file,
    readAs: describe(start),
    columns: names.map((name) => ({ name, kind: kindOf(records.map((record) => cellOf(record, name))) })),
    rows: records.slice(0, SHOWN_ROWS).map((record) => names.map((name) => cellOf(record, name))),
    failure,
  };
}

/** Of an archive, it reads the first table. */
async function readFirstTable(bytes: Buffer, sample: FileSample, format: InputOptions): Promise<TablePreview> {
  const io = new MemoryIo();
  const { file } = sample;
  const content = contentOf(io, bytes, sample);
  const batch = { extents: [...content.extents], files: [], size: content.size, accepted: true };
  const request = { through: 1, folder: 'unpacked', shouldStop: (): boolean => false };
  const task: UploadTask = { ...request, input: '', format, io, batch: () => batch, limits: LIMITS, stream: false };
  let preview: TablePreview = { file, columns: [], rows: [] };
  const opener: FileOpener = new FileOpener(task, { expandedBytes: 0, archiveEntries: 0 }, async (text) => {
    preview = await readTable(task, text);
    return opener.stop();
  });
  try {
    await opener.readUntilStopped({ file, content });
  } catch (error) {
    if (!(error instanceof InputError || error instanceof StoreError)) throw error;
    if (error instanceof FileFault) return { ...preview, failure: failureFor([error], [], true, format) };
    // The first pages of a large row group's columns lie far apart, but the footer names them all.
    if (error instanceof StoreError && bytes.toString('latin1', 0, 4) === 'PAR1') {
      const columns = import('../../formats/parquet/preview.ts').then(({ columnsIn }) => columnsIn(content));
      return { ...preview, columns: (await columns.catch(() => [])).slice(0, MOST_COLUMNS) };
    }
    // Any other error may be only that the sample is too small, or the limits here too low.
    const isSure =
      error instanceof AdjustableInputError || (bytes.length === sample.size && !/SMELT_MAX_/.test(error.message));
    if (isSure)
      return { ...preview, failure: { kind: 'input', message: error.message, place: (error as InputError).place } };
  }
  return preview;
}

/** Reads every column, and not only those in the step's schema. A table that lacks one of those is read again without them. */
export async function previewTable(bytes: Buffer, sample: FileSample, format: InputOptions): Promise<TablePreview> {
  const preview = await readFirstTable(bytes, sample, { ...format, schema: undefined });
  if (preview.columns.length > 0 || !preview.failure || !format.columns?.length) return preview;
  const plain = await readFirstTable(bytes, sample, { ...format, columns: undefined, schema: undefined });
  return { ...plain, failure: preview.failure };
}
