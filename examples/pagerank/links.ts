import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  input: 'csv',
  map: ({ from, to }, emit) => emit(from, to),
  reduce: (_from, targets) => [...targets],
});
