import { mapReduce, mean } from 'smelt-mapreduce';

export default mapReduce({
  input: { records: 'csv', columns: { x: 'number', y: 'number' } },
  params: { centres: { type: 'string', description: 'A JSON list of [x, y].', required: true } },
  setup: ({ params }): number[][] => JSON.parse(params.centres),
  map({ x, y }, emit, { state: centres, count }) {
    if (x === null || y === null) return;
    const errors = centres.map((centre) => (x - centre[0]) ** 2 + (y - centre[1]) ** 2);
    const nearest = errors.indexOf(Math.min(...errors));
    count('error', errors[nearest]);
    for (const [axis, value] of [x, y].entries()) emit([nearest, axis], value);
  },
  combine: mean,
});
