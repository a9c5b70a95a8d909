import { nameOf, type Sink } from '../flow/plan.ts';
import { runsOf } from '../flow/state.ts';
import type { SpecOf } from '../flow/task.ts';
import type { ByteWriter } from '../rows/bytes.ts';
import { keyEnd } from '../rows/key-codec.ts';
import { type Block, readBlocks } from '../rows/run.ts';
import { readValue } from '../rows/value-codec.ts';
import { indexedKey, Merger } from '../tables/merger.ts';
import type { Circuit } from './circuit.ts';
import { keyReducer } from './reduce.ts';
import type { Gathered } from './sinks.ts';

/** Sorts after every key. */
const PAST_ALL_KEYS = 'ff';

/**
 * Sends on the rows of a sink that fall in the task's range. Returns the position that it reached.
 *
 * A sink's positions are the bytes of its blocks laid end to end, for a sorted sink in the order of their first keys.
 * A range owns the blocks that start in it, or for a sorted sink the keys from its first block's to the next range's.
 * Every task works that out alike from the runs' indexes, so ranges share out the keys evenly and never part one.
 */
export async function readSink(circuit: Circuit, sink: Sink, { from, to }: SpecOf<'range'>): Promise<number> {
  const { io, state, shouldStop } = circuit.assignment;
  const runs = runsOf(state, nameOf(sink)).map((run) => readBlocks(io, run));
  const blocks = sink.sorted ? runs.flat().sort(byKey) : runs.flat();
  const mayStop = !(sink.kind === 'gather' && sink.whole);
  let start = 0;
  const owned = blocks.flatMap((block, index) => {
    start += block.size;
    const position = start - block.size;
    return position >= from && position < to
      ? [{ block, position, nextKey: blocks[index + 1]?.key ?? PAST_ALL_KEYS }]
      : [];
  });
  if (owned.length === 0) return to;

  const merger = sink.sorted
    ? new Merger(io, runs, owned[0].block.key)
    : new Merger(io, [owned.map(({ block }) => block)]);
  const sendNext = sender(circuit, sink, merger);
  const { pending } = circuit.scene;
  /** Returns true when it stops for an async step. */
  const sendUntil = (limit: ByteWriter): boolean => {
    while (!merger.top.done && (sink.sorted ? merger.top.isBefore(limit) : merger.top.blocksRead <= blocksDone + 1)) {
      sendNext();
      if (pending.length > 0) return true;
    }
    return false;
  };
  let blocksDone = 0;
  for (const { position, nextKey } of owned) {
    if (blocksDone > 0 && mayStop && shouldStop()) return position;
    const limit = indexedKey(nextKey);
    while (sendUntil(limit)) await circuit.scene.settle();
    blocksDone++;
  }
  return to;
}

const byKey = (a: Block, b: Block): number => (a.key < b.key ? -1 : Number(a.key > b.key));

/** Returns a function that sends on the merger's next row, or its next key's rows. */
function sender(circuit: Circuit, sink: Sink, merger: Merger): () => void {
  if (sink.kind === 'shuffle') return keyReducer(circuit, sink.step, merger);
  if (sink.kind === 'gather') {
    const runner = circuit.runner(sink.step);
    return () => {
      const [inlet, file, line, record] = readValue(merger.top.atValue()) as Gathered;
      merger.advance();
      circuit.scene.moveTo(file, line);
      runner.accept(record, inlet);
    };
  }
  const { job, steps } = circuit.assignment;
  const [{ step }] = job.descriptor.topics[sink.topic].producers;
  const rows = circuit.sinks.resultRows({ kind: 'result', topic: sink.topic, sorted: false }, steps[step]);
  return () => {
    const { bytes, view, valueStart, end } = merger.top;
    rows.add(bytes, view, valueStart, keyEnd(bytes, valueStart), end);
    merger.advance();
  };
}
