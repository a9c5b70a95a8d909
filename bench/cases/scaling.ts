import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { JobView } from '../../shared/jobs/view.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { MongoServer, withNewDatabase } from '../../test/support/mongod.ts';
import { aim, type Case, MB } from '../case.ts';
import { Deployment } from '../deployment.ts';
import { accessLog } from '../inputs/records.ts';
import { formatRatio, formatTime, timed } from '../measure.ts';
import { queryOf } from '../smelt.ts';
import { ENGLISH, GROUP_JSON, ordersBy, type Workload } from '../workloads.ts';

/** The speed-up over one mapper that each count should give. Each mapper gets one turn in as many as the most mappers. */
const TARGETS = new Map([
  [16, 11],
  [8, 6.5],
]);
const MOST_MAPPERS = 16;
const GZIPPED_FILES = 32;

const logs = (work: string, blueprint: string): Workload => ({
  work,
  recipe: { blueprint },
  input: accessLog,
  format: 'jsonl',
});

const WORK: [Workload, size: number, gzipped?: boolean][] = [
  [ENGLISH, 64 * MB],
  [ordersBy('city'), 64 * MB],
  [ordersBy('customer'), 16 * MB],
  [GROUP_JSON, 64 * MB],
  [logs(`\`access-log\`, ${GZIPPED_FILES} gzipped files`, 'access-log'), 32 * MB, true],
  [logs('`sort`', 'sort'), 16 * MB],
];

function formOf(input: string, gzipped = false): FormData {
  const form = new FormData();
  const bytes = readFileSync(input);
  if (!gzipped) form.append('file', new Blob([bytes]), basename(input));
  for (let start = 0, part = 0; gzipped && start < bytes.length; part++) {
    const end = bytes.indexOf('\n', start + Math.ceil(bytes.length / GZIPPED_FILES)) + 1 || bytes.length;
    form.append('file', new Blob([gzipSync(bytes.subarray(start, end))]), `${part}.log.gz`);
    start = end;
  }
  return form;
}

export const scaling: Case = {
  name: 'scaling',
  about: '8 and 16 mappers against one on MongoDB, each held to a sixteenth of a core, on input that is already stored',
  async *run(bench) {
    const server = await MongoServer.start();
    bench.defer(() => server.stop());
    const deployment = new Deployment(bench, withNewDatabase(server.uri));
    await deployment.start(MOST_MAPPERS, [...new Set(WORK.map(([{ recipe }]) => recipe.blueprint))]);
    const post = async (path: string, body?: FormData): Promise<JobView> =>
      (await deployment.api('POST', path, body)).json() as Promise<JobView>;
    const digestOf = async ({ id }: JobView): Promise<string> => {
      const rows = await (await deployment.api('GET', `/jobs/${id}/result`)).arrayBuffer();
      return createHash('sha256').update(Buffer.from(rows)).digest('hex');
    };

    // The first run stores the input and warms the mappers. It is not timed, and the others must give its rows.
    const stored = [];
    for (const [{ work, recipe, input }, size, gzipped] of WORK) {
      const job = await post(`/jobs?${queryOf(recipe)}&wait=true`, formOf(input(bench.scaled(size)), gzipped));
      const name = `${work}, ${formatSize(bench.scaled(size))}`;
      stored.push({ name, job, digest: await digestOf(job), times: new Map<number, number>() });
    }
    for (const mappers of [...TARGETS.keys(), 1]) {
      await deployment.scaleDown(mappers);
      for (const { name, job, digest, times } of stored) {
        let rerun = job;
        const run = async (): Promise<void> => {
          rerun = await post(`/jobs/${job.id}/rerun?wait=true`);
        };
        times.set(mappers, await deployment.withShare(MOST_MAPPERS, () => timed(run)));
        if ((await digestOf(rerun)) !== digest) throw new Error(`${name} gave other rows on ${mappers} mappers.`);
        console.error(`  ${name}, on ${mappers}: ${formatTime(times.get(mappers) as number)}`);
      }
    }
    for (const { name, times } of stored) {
      const oneMs = times.get(1) as number;
      for (const [mappers, target] of [...TARGETS].reverse()) {
        const ms = times.get(mappers) as number;
        const against = `one mapper ${formatTime(oneMs)}: **${formatRatio(oneMs / ms)}**`;
        yield {
          work: `${name}, ${mappers} mappers`,
          smelt: formatTime(ms),
          against,
          ...aim(`${target}x`, oneMs / ms >= target),
        };
      }
    }
  },
};
