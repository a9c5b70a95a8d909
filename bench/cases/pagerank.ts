import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { ROOT } from '../../test/support/sandbox.ts';
import type { Case } from '../case.ts';
import { linksCsv } from '../inputs/records.ts';
import { formatCount } from '../measure.ts';
import { compare } from '../race.ts';
import { readRows } from '../rows.ts';

export const pageRank: Case = {
  name: 'pagerank',
  about: 'Ten rounds of PageRank, against warm Spark',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const edges = bench.scaled(1_000_000, 100);
    const example = smelt.runner('the example, from its start', async (input, output) => {
      const options = { cwd: ROOT, env: { SMELT_DATA: smelt.sandbox.data }, maxBuffer: Number.POSITIVE_INFINITY };
      const { stdout } = await promisify(execFile)(process.execPath, ['examples/pagerank/main.js', input], options);
      writeFileSync(output, stdout);
    });
    yield* compare(bench, {
      work: `Ten rounds of PageRank on ${formatCount(edges)} edges`,
      input: linksCsv(edges),
      warmUp: { input: linksCsv(Math.ceil(edges / 20)), times: 1 },
      format: 'csv',
      rounds: bench.rounds,
      // Spark rounds at each addition. The factor keeps ranks such as 0.2775 away from a tie in the last digit.
      canonical: (row) => row.replace(/(?<=,).*/, (rank) => (Number(rank) * Math.PI).toPrecision(7)),
      ours: [{ ...example, read: readRows }],
      theirs: [bench.spark.runner('PySpark RDD', (input, output) => ({ input, output, rounds: 10 }))],
      targets: { 'warm Spark': 3 },
    });
  },
};
