import { Flow } from '../flow/flow.ts';
import { folderOf, keptFolders } from '../flow/state.ts';
import type { TaskOutput } from '../flow/task.ts';
import { HEAVY_WEIGHT } from '../flow/weights.ts';
import type { BlobIo } from '../io.ts';
import type { Assignment } from './assignment.ts';
import { runStageTask } from './run-stage-task.ts';

/** A round that takes longer than this was not small after all, and the cluster shares out the rest. */
const FUSED_MS = 300;
const HELD_BYTES = 6 << 20;

/** Does a round in one task: it plays the leader for a copy of the flow, and stores only what outlives the round. */
export async function runFused(assignment: Assignment): Promise<TaskOutput> {
  const { job, state } = assignment;
  const { round } = state;
  if (round) round.fused = false;
  const flow = new Flow(job, state);
  const io = new HeldIo(assignment.io);
  const deadline = performance.now() + FUSED_MS;
  const shouldStop = (): boolean => performance.now() > deadline || assignment.shouldStop();
  const outlook = { now: 0, capacities: { mapper: [HEAVY_WEIGHT], reducer: [] } };
  do {
    const [task] = flow.ready(outlook);
    if (!task) break;
    flow.start(task);
    flow.commit(task, await runStageTask({ ...assignment, io, shouldStop, spansPast: () => [] }, task));
  } while (state.round === round && !flow.failure && !shouldStop());
  io.keep(keptFolders(state));
  return { kind: 'fused', state };
}

/** Holds written blobs in memory, as far as there is room. */
class HeldIo implements BlobIo {
  private readonly held = new Map<string, Uint8Array>();
  private heldBytes = 0;

  constructor(private readonly store: BlobIo) {}

  read(blob: string): Uint8Array {
    return this.held.get(blob) ?? this.store.read(blob);
  }

  write(blob: string, bytes: Uint8Array): void {
    this.heldBytes += bytes.length;
    if (this.heldBytes > HELD_BYTES) this.store.write(blob, bytes);
    else this.held.set(blob, new Uint8Array(bytes));
  }

  keep(folders: ReadonlySet<string>): void {
    for (const [blob, bytes] of this.held) if (folders.has(folderOf(blob))) this.store.write(blob, bytes);
  }
}
