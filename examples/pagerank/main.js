// Ten rounds of PageRank: node examples/pagerank/main.js examples/data/links.csv
import { connect } from 'smelt-mapreduce/client';

const smelt = await connect();
const links = await smelt.run(new URL('links.ts', import.meta.url), process.argv[2]);
const round = new URL('round.ts', import.meta.url);
let ranks = await smelt.run(round, { links });
for (let done = 1; done < 10; done++) ranks = await smelt.run(round, { links, ranks });
for await (const { key, value } of ranks.rows()) console.log(`${key},${value}`);
await smelt.close();
