import { type Emit, mapReduce, mean, sum, together, top } from 'smelt-mapreduce';

/** One step with a parameter, a side file and the ready-made combiners, whose partial results an open stream stores. */
export default mapReduce({
  input: { records: 'csv', columns: ['station', 'mm'] },
  params: { ignore: { type: 'string', description: 'A station to leave out.', default: 'TEST' } },
  columns: { key: ['station'], fields: ['sum', 'mean', 'wettest'] },
  setup: ({ sideFile }): Record<string, string> => JSON.parse(new TextDecoder().decode(sideFile('stations.json'))),
  map({ station, mm }, emit: Emit<string, number>, { params, state }) {
    if (station !== params.ignore) emit(state[station], Number(mm));
  },
  combine: together({ sum, mean, wettest: top(2) }),
});
