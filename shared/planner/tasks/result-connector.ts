// Reads the results of earlier jobs where they are stored. It is a connector, but lives here since it reads runs.
import { BlockCursor } from '../../columns/block-cursor.ts';
import { ByteWriter } from '../../columns/bytes.ts';
import { type Connector, type ConnectorContext, connectorFor, type Split } from '../../connectors/connector.ts';
import { firstCursor } from '../../connectors/upload/prepare.ts';
import { pastLimit } from '../../connectors/upload/task.ts';
import { jsonRowWriter } from '../../formats/json/writer.ts';
import { FORMATS, formatOf } from '../../formats/registry.ts';
import { InputError } from '../../model/failure.ts';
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

  function chunkOf({ file, blocks }: ResultSplit): Chunk {
    text.length = 0;
    for (const block of blocks) {
      const bytes = room.reserve(block.size).subarray(0, block.size);
      if (block.inline) bytes.write(block.inline, 'base64');
      else readRange(io, [block], 0, block.size, bytes);
      if (isStored) return { bytes, file, line: block.row + 1 };
      if (hasStoredRows) return { bytes, file, line: block.row + 1, hasStoredRows };
      writeRows(writer, text, new BlockCursor(bytes), room.view, block.end - block.row);
      if (isWhole && text.length > job.limits.recordBytes) {
        throw new InputError(pastLimit(file, 'recordBytes', job.limits, 'Read it as jsonl'));
      }
    }
    return { bytes: text.written(), file, line: format.records === 'text' ? 0 : blocks[0].row + 1 };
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
      const splits = groups.map((group): ResultSplit => ({ file, size: sizeOf(group), blocks: group }));
      const hasMore = blocks.length === BLOCKS_IN_LIST;
      const reached = hasMore ? { listed, rows: blocks[BLOCKS_IN_LIST - 1].end } : { listed: listed + 1, rows: 0 };
      const store = (): Extent => writeWhole(io, folder + LIST_NAME, Buffer.from(JSON.stringify(splits)));
      return {
        cursor: { ...cursor, results: reached },
        starved: false,
        span: splits.length > 0 ? { index: store(), size: sizeOf(splits) } : undefined,
        chunks: splits.length,
        files: hasMore ? 0 : 1,
        skipped: [],
        skippedCount: 0,
      };
    },
    readSplitList: (list, from) =>
      list.name.endsWith(LIST_NAME) ? JSON.parse(readWhole(io, list).toString()) : rest.readSplitList(list, from),
    open: (split) => ('blocks' in split ? [chunkOf(split as ResultSplit)] : rest.open(split)),
  };
}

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
