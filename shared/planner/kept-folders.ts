import { foldersOf, inputFolders, keptRuns, type PlannerState } from '../model/planner-state.ts';
import { fetchFolders } from '../shuffle/result-table.ts';
import { withParts } from '../shuffle/run.ts';
import type { BlobIo } from '../store/blob-io.ts';
import type { Blobs } from '../store/store.ts';

/** The blob folders that the state can reach. */
export const keptFolders = (io: BlobIo, state: PlannerState): Set<string> =>
  new Set([...inputFolders(state), ...withParts(io, keptRuns(state)).flatMap(foldersOf)]);

/** The same, outside a task. */
export const fetchKeptFolders = (blobs: Blobs, state: PlannerState): Promise<Set<string>> =>
  fetchFolders(blobs, keptRuns(state), new Set(inputFolders(state)));
