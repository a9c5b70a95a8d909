import { input } from 'smelt-mapreduce';

const edges = input('edges', { records: 'csv', columns: { from: 'text', to: 'text' } });

export default edges.groupBy(({ from }) => from).reduce((_, all) => Array.from(all, ({ to }) => to));
