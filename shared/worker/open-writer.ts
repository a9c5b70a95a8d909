import type { OutputWriter } from '../connectors/output.ts';
import type { JobCredentials } from '../connectors/places/secrets.ts';
import type { FileFormat } from '../formats/file-format.ts';
import type { Row } from '../model/data.ts';
import type { Job } from '../model/job.ts';
import type { OutputPlace } from '../model/place.ts';
import type { PlannerState } from '../model/planner-state.ts';
import type { Range } from '../model/ranges.ts';
import { rowBatches } from '../shuffle/result-table.ts';
import type { Blobs } from '../store/store.ts';
import { readPatch } from './changed-rows.ts';

/** What an instance needs in order to reach the places of a job. */
export interface PlaceContext {
  job: Job;
  state: PlannerState;
  blobs: Blobs;
  credentials: JobCredentials;
  signal: AbortSignal;
}

/** The writer for one of a job's outputs. The code for a kind of place is loaded only when a job needs it. */
export async function openWriter(
  { job, state, blobs, credentials, signal }: PlaceContext,
  index: number,
): Promise<OutputWriter> {
  const place = job.places?.outputs[index] as OutputPlace;
  const table = state.results[place.result];
  const readRows = (range: Range, most: number): AsyncIterable<Row[]> => rowBatches(blobs, table, range, most);
  async function* exportAs(format: FileFormat['format']): AsyncGenerator<Buffer> {
    const { exportParts } = await import('../shuffle/export.ts');
    for await (const { render } of exportParts(blobs, table, { format })) yield await render();
  }
  const patch = state.written && (() => readPatch(blobs, job, state, place.result));
  const context = { job, index, table, round: state.rounds, readPatch: patch, blobs, readRows, exportAs, signal };
  if (place.kind === 'mongodb') {
    const { CollectionWriter } = await import('../connectors/mongodb/writer.ts');
    return new CollectionWriter({ ...context, place, server: credentials.serverOf(place) });
  }
  const { ObjectWriter } = await import('../connectors/s3/writer.ts');
  return new ObjectWriter({ ...context, place, server: credentials.serverOf(place) });
}
