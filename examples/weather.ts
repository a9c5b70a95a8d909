import { BadRecord, type Emit, mapReduce, max, mean, min, together } from 'smelt-mapreduce';

export default mapReduce({
  description: 'The lowest, mean and highest temperature at each weather station.',
  example: 'smelt run examples/weather.ts examples/data/weather.csv',
  input: { records: 'csv', columns: ['station', 'celsius'] },
  columns: { key: ['station'], fields: ['min', 'mean', 'max'] },

  map({ station, celsius }, emit: Emit<string, number>, { count }) {
    if (celsius.trim() === '') return count('missing readings');
    if (!Number.isFinite(Number(celsius))) throw new BadRecord(`${celsius} is not a temperature.`);
    emit(station, Number(celsius));
  },
  combine: together({ min, mean, max }),
});
