import { pack } from 'tar-stream';
import { expect } from 'vitest';
import { connectorFor } from '../../../shared/connectors/connector.ts';
import type { Pass } from '../../../shared/connectors/pass.ts';
import { formatOf } from '../../../shared/formats/registry.ts';
import { BadRecord } from '../../../shared/model/failure.ts';
import { addUnpacked } from '../../../shared/model/input-cursor.ts';
import type { InputOptions } from '../../../shared/model/input-options.ts';
import { addFiles, noFiles } from '../../../shared/model/planner-state.ts';
import { MemoryIo, writeWhole } from '../../../shared/store/blob-io.ts';
import { type Files, filesOf } from '../../support/builtins.ts';
import { filesOnApps, recordsOnApps } from './on-apps.ts';

export { zip } from '../../support/zip.ts';

const LIMITS = { recordBytes: 1 << 24, expandedBytes: 1 << 30, archiveEntries: 100_000 };

/** Counts reads, and spoils the bytes of each at the next call, as the contract allows. */
class StrictIo extends MemoryIo {
  reads = 0;
  private lent = new Uint8Array();

  read(blob) {
    this.reads++;
    this.lent.fill(0xff);
    this.lent = Uint8Array.from(super.read(blob));
    return this.lent;
  }

  write(blob, bytes) {
    this.lent.fill(0xff);
    if (this.blobs.has(blob)) throw new Error(`${blob} was written twice.`);
    super.write(blob, bytes);
  }
}

interface Options {
  chunkSize?: number;
  limits?: Partial<typeof LIMITS>;
  /** Each batch arrives in extents of this size, and is prepared after each. */
  arrivalBytes?: number;
  stopsOften?: boolean;
  found?: boolean;
  /** The batches are pieces of files, which the last one ends or leaves open. */
  pieces?: 'ended' | 'open';
}

function batchesOf(input: Files | Files[], options: Options) {
  return [input].flat().map((given, index) => {
    const more = options.pieces && (options.pieces === 'open' || index < [input].flat().length - 1);
    return filesOf(given, { found: options.found, continues: index > 0, more });
  });
}

/**
 * Prepares a batch, or a stream's batches, and loads every chunk. For the suites in test/mongodb, a failure and the
 * files that were read or skipped come from the real apps. Those do not show their chunks.
 */
export async function load(input: Files | Files[], format: InputOptions, options: Options = {}) {
  const files = await filesOnApps(format, { ...options, batches: batchesOf(input, options) });
  return { ...(await loadInMemory(input, format, options)), ...files };
}

async function loadInMemory(input: Files | Files[], format: InputOptions, options: Options) {
  const { chunkSize, arrivalBytes = Number.POSITIVE_INFINITY, stopsOften = false } = options;
  const io = new StrictIo();
  const loaded = {
    chunks: [],
    skipped: [],
    skippedCount: 0,
    files: 0,
    calls: 0,
    prepareReads: 0,
    io,
    cursor: undefined,
  };
  const limits = { ...LIMITS, ...options.limits };
  const shouldStop = () => stopsOften;
  let known = { marks: [], unpacked: [] };
  const unread = [];
  let awaitsUpload = false;
  let committedChunks = 0;
  let base = 0;
  let position = 0;
  let folders = 0;

  const prepareAll = async (through, batch) => {
    for (let starved = false; !starved && (loaded.cursor?.batch ?? 1) <= through; ) {
      const { cursor } = loaded;
      const job = { stream: Array.isArray(input), chunkSize, limits };
      const connector = connectorFor({ job, io, batch: () => batch }, 'input', format);
      const request = { cursor, through, folder: `work/${loaded.calls++}`, shouldStop };
      loaded.prepareReads -= io.reads;
      const prepared = JSON.parse(JSON.stringify(await connector.listSplits(request)));
      loaded.prepareReads += io.reads;
      starved = prepared.starved;
      if (starved && batch.accepted) throw new Error('An accepted batch cannot starve.');
      loaded.cursor = prepared.cursor;
      addFiles(loaded, prepared);
      if (prepared.span) unread.push(prepared.span);
      while (unread.length > 0 && (batch.accepted || !awaitsUpload)) {
        await readList(connector, unread[0]).catch((error) => {
          awaitsUpload = error.failure?.retryWhen === 'uploaded' && !batch.accepted;
          if (!awaitsUpload) throw error;
          loaded.chunks.length = committedChunks;
        });
      }
    }
  };

  /** Reads a list's splits in one range, or in many short ones that each start where the one before has stopped. */
  const readList = async (connector, { index, size }) => {
    while (position < base + size) {
      const found = { files: noFiles(), unpacked: [], textBytes: 0, skipMs: 0 };
      const pass: Pass = {
        from: position,
        to: base + size,
        known,
        found,
        lookBackBytes: Number.POSITIVE_INFINITY,
        chunkBytes: chunkSize,
        async map(chunk) {
          const bytes = Buffer.from(chunk.bytes);
          // The rows are read later, when the lines above them are gone.
          const above = chunk.csv && chunk.before(4096);
          loaded.chunks.push({ ...chunk, bytes, ...(above && { before: (length) => above.subarray(-length) }) });
        },
        guess: () => expect.unreachable('It need not guess.'),
        reach(reached) {
          if (stopsOften && loaded.chunks.length % 3 === 0) pass.to = Math.min(pass.to, reached);
        },
        beat() {},
        newFolder: () => `read/${folders++}`,
      };
      let start = base;
      for (const split of connector.readSplitList(index, position - base)) {
        if (start < pass.to && start + split.size > pass.from) await connector.enter(split, start, pass);
        start += split.size;
      }
      position = pass.to;
      known = { marks: found.mark ? [found.mark] : [], unpacked: addUnpacked(known.unpacked, found.unpacked) };
      addFiles(loaded, found.files);
      committedChunks = loaded.chunks.length;
    }
    base = position;
    unread.shift();
  };

  for (const [index, contents] of batchesOf(input, options).entries()) {
    const bytes = Buffer.concat(contents.map((file) => file.bytes));
    const batch = { extents: [], files: [], size: 0, accepted: false };
    let offset = 0;
    for (const { bytes: content, ...file } of contents) {
      batch.files.push({ ...file, offset });
      offset += content.length;
    }
    while (batch.size < bytes.length) {
      const extent = writeWhole(
        io,
        `input/${index}/${batch.size}`,
        bytes.subarray(batch.size, batch.size + arrivalBytes),
      );
      Object.assign(batch, { extents: [...batch.extents, extent], size: batch.size + extent.size });
      if (options.arrivalBytes) await prepareAll(index + 1, batch);
    }
    await prepareAll(index + 1, { ...batch, accepted: true });
  }
  return { ...loaded, skipped: loaded.skipped.map(({ file, reason }) => ({ file, reason })) };
}

/** Every record as `[file, line, record]`. A bad one is `{ bad: reason }`. */
export async function placedRecords(input: Files | Files[], format: InputOptions, options: Options = {}) {
  const onApps = await recordsOnApps(format, { ...options, batches: batchesOf(input, options) });
  if (onApps) return onApps;
  const records = [];
  for (const chunk of (await loadInMemory(input, format, options)).chunks) {
    const reader = formatOf(format, chunk).readRecords(chunk);
    for (let more = true; more; ) {
      try {
        more = reader.next();
        if (more) records.push([chunk.file, reader.line, reader.record]);
      } catch (error) {
        if (!(error instanceof BadRecord)) throw error;
        records.push([chunk.file, reader.line, { bad: error.message }]);
      }
    }
  }
  return records;
}

export const records = async (...given: Parameters<typeof placedRecords>) =>
  (await placedRecords(...given)).map(([, , record]) => record);

export async function tar(files: Files, others = []) {
  const archive = pack();
  for (const { name, bytes } of filesOf(files)) archive.entry({ name }, bytes);
  for (const header of others) archive.entry(header);
  archive.finalize();
  const pieces = [];
  for await (const piece of archive) pieces.push(piece);
  return Buffer.concat(pieces);
}
