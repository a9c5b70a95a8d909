// Reads the results of earlier jobs where they are stored. It is a connector, but lives here since it reads runs.
import { BlockCursor } from '../../columns/block-cursor.ts';
import { ByteWriter } from '../../columns/bytes.ts';
import { type Connector, type ConnectorContext, connectorFor, type Split } from '../../connectors/connector.ts';
import type { Pass } from '../../connectors/pass.ts';
import { firstCursor } from '../../connectors/upload/prepare.ts';
import { pastLimit } from '../../connectors/upload/task.ts';
import { jsonRowWriter } from '../../formats/json/writer.ts';
import { FORMATS, formatOf } from '../../formats/registry.ts';
import { InputError } from '../../model/failure.ts';
import type { InputBatch } from '../../model/input.ts';
import type { Chunk, InputOptions } from '../../model/input-options.ts';
import type { Run } from '../../model/run.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { writeRows } from '../../shuffle/export.ts';
import { type IndexEntry, isPart, partsEndToEnd, readEntries } from '../../shuffle/run.ts';
import { type BlobIo, readRange, readWhole, writeWhole } from '../../store/blob-io.ts';
import type { Extent } from '../../store/extent.ts';

/** A block of a result. It holds the rows from number `row` up to `end`. */
interface ResultBlock extends Extent, Pick<Run, 'inline'> {
  row: number;
  end: number;
}

interface ResultSplit extends Split {
  file: string;
  blocks: ResultBlock[];
}

/** The last segment of the name of a result's split list, by which it is told from other lists. */
const LIST_NAME = '/result';
const BLOCKS_IN_LIST = 2000;
/** To a step that reads in one of these ways, all the lines of a result are one record. */
const READ_WHOLE: readonly InputOptions['records'][] = ['file', 'bytes', 'paragraphs'];

/**
 * Gives the connector for an input: the results that feed it, each as a file of JSON Lines, and then all else.
 * `takesRecords` says that the step's reader needs no text of them.
 */
export function inputConnector(
  context: TaskContext & ConnectorContext,
  input: string,
  format: InputOptions,
  takesRecords = false,
): Connector {
  const { job, state, io } = context;
  const rest = connectorFor(context, input, format);
  const results = (job.from ?? []).flatMap((from, index) =>
    from.input === input ? [{ file: from.file, runs: state.input.results?.[index] ?? [] }] : [],
  );
  if (results.length === 0) return rest;
  const [room, text] = [new ByteWriter(), new ByteWriter()];
  const writer = jsonRowWriter(text, '', '\n');
  const isStored = job.from?.some((from) => from.storedRuns);
  const hasStoredRows = takesRecords && formatOf(format, {}) === FORMATS.jsonl;
  const isWhole = !isStored && READ_WHOLE.includes(format.records);
  const isDivisible = !isStored && !isWhole;

  function read(block: ResultBlock): Buffer {
    const bytes = room.reserve(block.size).subarray(0, block.size);
    if (block.inline) bytes.write(block.inline, 'base64');
    else readRange(io, [block], 0, block.size, bytes);
    return bytes;
  }

  function wholeChunkOf({ file, blocks }: ResultSplit): Chunk {
    const line = blocks[0].row + 1;
    if (isStored) return { bytes: read(blocks[0]), file, line };
    text.length = 0;
    for (const block of blocks) {
      writeRows(writer, text, new BlockCursor(read(block)), room.view, block.end - block.row);
      if (text.length > job.limits.recordBytes)
        throw new InputError(pastLimit(file, 'recordBytes', job.limits, 'Read it as jsonl'));
    }
    return { bytes: text.written(), file, line };
  }

  /** Maps the rows of a block that start in the task's range. */
  async function enter({ file, blocks: [block] }: ResultSplit, position: number, pass: Pass): Promise<void> {
    const cursor = new BlockCursor(read(block));
    const end = (): number => Math.min(block.size, pass.to - position);
    let row = block.row + cursor.passRowsBefore(pass.from - position);
    while (cursor.end < end() && pass.map) {
      const start = cursor.end;
      const rows = cursor.passRowsBefore(Math.min(end(), start + (pass.chunkBytes ?? block.size)));
      const lastLine = await pass.map(chunkOf(cursor, start, rows, { file, line: row + 1 }));
      if (lastLine === undefined) row += rows;
      else for (cursor.end = start; row < lastLine; row++) cursor.next();
      pass.reach(position + cursor.end, false);
    }
    pass.found.textBytes += end() - Math.max(0, pass.from - position);
  }

  /** Gives the rows from `start` up to where the cursor stands. */
  function chunkOf(cursor: BlockCursor, start: number, rows: number, { file, line }: Omit<Chunk, 'bytes'>): Chunk {
    if (hasStoredRows) return { bytes: cursor.bytes.subarray(start, cursor.end), file, line, hasStoredRows };
    text.length = 0;
    cursor.end = start;
    writeRows(writer, text, cursor, room.view, rows);
    return { bytes: text.written(), file, line: format.records === 'text' ? 0 : line };
  }

  return {
    ...rest,
    async listSplits(request) {
      const { cursor = firstCursor(), folder } = request;
      const { listed, rows } = cursor.results ?? { listed: 0, rows: 0 };
      if (listed === results.length) return rest.listSplits(request);
      const { file, runs } = results[listed];
      const blocks: ResultBlock[] = [];
      for (const block of blocksFrom(io, runs, rows)) if (blocks.push(block) === BLOCKS_IN_LIST) break;
      const groups = isWhole && blocks.length > 0 ? [blocks] : blocks.map((block) => [block]);
      const splits = groups.map((group): ResultSplit => ({ file, size: sizeOf(group), blocks: group, isDivisible }));
      const hasMore = blocks.length === BLOCKS_IN_LIST;
      const reached = hasMore ? { listed, rows: blocks[BLOCKS_IN_LIST - 1].end } : { listed: listed + 1, rows: 0 };
      const store = (): Extent => writeWhole(io, folder + LIST_NAME, Buffer.from(JSON.stringify(splits)));
      const after = { ...cursor, results: reached };
      // Most such jobs have no other input, and it would cost a task to find that out.
      const isAll = reached.listed === results.length && !job.stream && !job.places && hasNoFiles(context.batch(1));
      return {
        cursor: isAll ? (await rest.listSplits({ ...request, cursor: after })).cursor : after,
        starved: false,
        span: splits.length > 0 ? { index: store(), size: sizeOf(splits), isDivisible } : undefined,
        chunks: splits.length,
        files: hasMore ? 0 : 1,
        skipped: [],
        skippedCount: 0,
      };
    },
    readSplitList: (list, from) =>
      list.name.endsWith(LIST_NAME) ? JSON.parse(readWhole(io, list).toString()) : rest.readSplitList(list, from),
    open: (split) => ('blocks' in split ? [wholeChunkOf(split as ResultSplit)] : rest.open(split)),
    enter: async (split, ...where) =>
      'blocks' in split ? enter(split as ResultSplit, ...where) : rest.enter?.(split, ...where),
  };
}

const hasNoFiles = ({ accepted, files }: InputBatch): boolean => accepted && files.length === 0;

const sizeOf = (items: readonly { size: number }[]): number => items.reduce((sum, { size }) => sum + size, 0);

/** The blocks of the runs, from the one that starts with row `from`. */
function blocksFrom(io: BlobIo, runs: readonly Run[], from: number): Iterable<ResultBlock> {
  function* visit(entries: IndexEntry[], lastEnd: number, inline?: string): Generator<ResultBlock> {
    for (const [at, entry] of entries.entries()) {
      const end = entries[at + 1]?.row ?? lastEnd;
      if (end <= from) continue;
      if (isPart(entry)) yield* visit(readEntries(io, entry), end, entry.run.inline);
      else yield { name: entry.name, firstBlob: entry.firstBlob, size: entry.size, inline, row: entry.row, end };
    }
  }
  return visit(
    partsEndToEnd(runs),
    runs.reduce((sum, { rows }) => sum + rows, 0),
  );
}
