import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  map(line, emit) {
    for (const piece of line.split(' ')) if (piece) emit(piece, 1);
  },
  combine: (a: number, b: number) => a + b,
});
