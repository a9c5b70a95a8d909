import { setTimeout as sleep } from 'node:timers/promises';
import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  description: 'Waits for as many milliseconds as each line says, and counts the lines.',
  async map(line, emit) {
    await sleep(Number(line));
    emit('lines', 1);
  },
  combine: (a: number, b: number) => a + b,
});
