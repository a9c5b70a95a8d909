// Bounds the memory of all who read results. A block is read and formatted whole, and one row can make it 16 MB, so a
// reader needs a turn before it may hold one.
import pLimit, { type LimitFunction } from 'p-limit';
import { type ExportOptions, exportParts, hasBlockOver, type TextPart } from '../../shared/jobs/results.ts';
import type { ResultTable } from '../../shared/model/run.ts';
import { giveBack } from '../../shared/platform/spare-memory.ts';
import type { Blobs } from '../../shared/store/store.ts';

/** Only a very long row makes a block larger than this. */
const ORDINARY_BLOCK_BYTES = 1 << 20;
/** Two queues, so that readers of ordinary results never wait behind readers of very long rows. */
const ordinaryTurns = pLimit(8);
const largeTurns = pLimit(1);
/** While others wait, a turn ends if its client takes nothing for this long, and in any case at its full length. */
const STALL_MS = 200;
const TURN_MS = 2000;
/** All that a reader holds while it has no turn. */
const PIECE_BYTES = 128 << 10;

/** The queue for a reader that may meet any block of a table. */
export const turnsFor = async (blobs: Blobs, table: ResultTable): Promise<LimitFunction> =>
  (await hasBlockOver(blobs, table, ORDINARY_BLOCK_BYTES)) ? largeTurns : ordinaryTurns;

/** Rendered text, which is held for the length of one turn. */
interface HeldText {
  /** Missing once the turn has ended. */
  text?: Buffer;
  /** Whether a piece was taken since the last check for a stall. */
  moved: boolean;
  endTurn(): void;
}

/** Waits for a turn and renders the text. The turn ends early, and the text is freed, if others are waiting. */
async function holdText(turns: LimitFunction, render: TextPart['render']): Promise<HeldText> {
  const release = await new Promise<() => void>((granted) => turns(() => new Promise<void>(granted)));
  const text = await render().catch((error) => {
    release();
    throw error;
  });
  const endsAt = performance.now() + TURN_MS;
  const timer = setInterval(() => {
    if (turns.pendingCount > 0 && (!held.moved || performance.now() > endsAt)) held.endTurn();
    held.moved = false;
  }, STALL_MS).unref();
  const held: HeldText = {
    text,
    moved: false,
    endTurn(): void {
      clearInterval(timer);
      if (held.text) giveBack(held.text);
      held.text = undefined;
      release();
    },
  };
  return held;
}

/**
 * Gives text in small pieces, each of which is valid only until the next is asked for. A slow consumer cannot hold up
 * other readers: it loses its turn, and in a later one the text is rendered again and carries on where it was.
 * The pieces lie in `reused`, if that is given.
 */
export async function* inPieces(
  turns: LimitFunction,
  render: TextPart['render'],
  reused?: Buffer,
): AsyncGenerator<Buffer> {
  let held = await holdText(turns, render);
  try {
    const length = held.text?.length ?? 0;
    const piece = reused ?? Buffer.allocUnsafe(Math.min(length, PIECE_BYTES));
    for (let given = 0; given < length; ) {
      while (!held.text) held = await holdText(turns, render);
      const copied = held.text.copy(piece, 0, given);
      given += copied;
      held.moved = true;
      if (given === length) held.endTurn();
      yield piece.subarray(0, copied);
    }
  } finally {
    held.endTurn();
  }
}

/** Every row of a result as one file, in pieces as `inPieces` gives them. */
export async function* exportRows(blobs: Blobs, table: ResultTable, options: ExportOptions): AsyncGenerator<Buffer> {
  const piece = table.bytes > PIECE_BYTES ? Buffer.allocUnsafe(PIECE_BYTES) : undefined;
  for await (const { blockBytes, render } of exportParts(blobs, table, options)) {
    yield* inPieces(blockBytes > ORDINARY_BLOCK_BYTES ? largeTurns : ordinaryTurns, render, piece);
  }
}
