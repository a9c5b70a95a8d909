import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  map(line, emit) {
    if (line.trim() !== '') emit(line.replace(/\[.*?\]/g, ''));
  },
});
