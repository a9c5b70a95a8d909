import { storedKey } from '../columns/key-codec.ts';
import type { RowPatch } from '../connectors/output.ts';
import type { Row } from '../model/data.ts';
import type { Job } from '../model/job.ts';
import { bytesOf, changesSince, type PlannerState } from '../model/planner-state.ts';
import type { Run } from '../model/run.ts';
import { resultTableOf, rowBatches } from '../shuffle/result-table.ts';
import type { Blobs } from '../store/store.ts';

/** The changes are held in memory, as objects that are many times as large as these stored bytes. */
const MOST_BYTES = 1 << 20;

/**
 * The rows of a stream's result that are new or have changed since it was last written to its places. Rows with no keys
 * are the result's last. It gives nothing if only the whole result will do, as when a key has gone.
 */
export async function readPatch(
  blobs: Blobs,
  { descriptor }: Job,
  state: PlannerState,
  result: string,
): Promise<RowPatch | undefined> {
  const changes = state.written && changesSince(state, result, state.written.rounds);
  if (!changes || bytesOf(changes.flatMap(({ removed, added }) => [...removed, ...added])) > MOST_BYTES)
    return undefined;
  const { rows: total, keyColumns } = state.results[result];
  const { producers } = descriptor.topics[result];
  if (!descriptor.steps[producers[0].step].keyed) {
    // Such a step may repeat an earlier row's key, and the rows of several steps are not added at the end.
    if (keyColumns > 0 || state.stages.filter(({ end }) => end > 0).length > 1) return undefined;
    const rows = await readAll(
      blobs,
      changes.flatMap(({ added }) => added),
    );
    return { rows, rowsBefore: total - rows.length };
  }

  const latest = new Map<string, Row | undefined>();
  const idOf = ({ key }: Row): string => storedKey(key).toString('latin1');
  let rowsBefore = total;
  for (const change of changes) {
    const [removed, added] = [await readAll(blobs, change.removed), await readAll(blobs, change.added)];
    for (const row of removed) latest.set(idOf(row), undefined);
    for (const row of added) {
      if (latest.get(idOf(row))) return undefined;
      latest.set(idOf(row), row);
    }
    rowsBefore += removed.length - added.length;
  }
  const rows = [...latest.values()].flatMap((row) => row ?? []);
  return rows.length === latest.size ? { rows, rowsBefore } : undefined;
}

async function readAll(blobs: Blobs, runs: Run[]): Promise<Row[]> {
  const table = resultTableOf(runs);
  let rows: Row[] = [];
  for await (const more of rowBatches(blobs, table, { from: 0, to: table.rows }, table.rows)) rows = rows.concat(more);
  return rows;
}
