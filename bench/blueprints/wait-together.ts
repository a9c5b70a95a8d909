import { setTimeout as sleep } from 'node:timers/promises';
import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  description: 'Waits for as many milliseconds as each line says, 32 lines at a time, and gives the number of each.',
  concurrency: 32,
  async map(line, emit, context) {
    await sleep(Number(line));
    emit(context.line, Number(line));
  },
});
