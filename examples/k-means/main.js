// Moves three centres until the error stops falling: node examples/k-means/main.js examples/data/points.csv
import { connect } from 'smelt-mapreduce/client';

const smelt = await connect();
const centres = [0, 1, 2].map((x) => [x, 0]);
for (let before = Number.POSITIVE_INFINITY; ; ) {
  const params = { centres: JSON.stringify(centres) };
  const job = await smelt.run(new URL('round.ts', import.meta.url), process.argv[2], { params });
  for await (const { key, value } of job.rows()) centres[key[0]][key[1]] = value;
  const { error = 0 } = await job.counters();
  if (error >= before) break;
  before = error;
}
console.log(JSON.stringify(centres));
await smelt.close();
