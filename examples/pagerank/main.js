// Ten rounds of PageRank: node examples/pagerank/main.js examples/data/links.csv
import { connect } from 'smelt-mapreduce/client';

const smelt = await connect();
const links = await smelt.run(new URL('links.ts', import.meta.url), process.argv[2], { inPlace: true });
const round = new URL('round.ts', import.meta.url);
let ranks = await smelt.run(round, { links });
for (let done = 1; done < 10; done++) ranks = await smelt.run(round, { links, ranks });
console.log((await ranks.collect()).map(({ key, value }) => `${key},${value}`).join('\n'));
await smelt.close();
