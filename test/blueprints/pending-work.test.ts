import { stat } from 'node:fs/promises';
import { createServer } from 'node:net';
import { mapReduce } from 'smelt-mapreduce';
import { run } from 'smelt-mapreduce/testing';
import { expect, onTestFinished, test } from 'vitest';

test.each([
  ['a timer', (late) => setTimeout(late, 100)],
  ['a file operation', (late) => stat('.').then(late)],
])('the test kit fails a job that emits from %s that it did not await', async (_, start) => {
  const step = mapReduce({ map: (line, emit) => void start(() => emit(line)) });
  await expect(run(step, ['a'])).rejects.toThrow('await all that it starts');
});

test('the test kit names what a step left open, and does not blame a run beside it', async () => {
  const server = createServer();
  onTestFinished(() => void server.close());
  const leaky = mapReduce({ timeout: '200ms', setup: () => server.listen(0, '127.0.0.1'), map() {} });
  const tidy = mapReduce({
    timeout: '200ms',
    setup: () => setInterval(() => {}, 60_000),
    map(line, emit) {
      setTimeout(() => {}, 30);
      setTimeout(() => {}, 60_000).unref();
      emit(line);
    },
    teardown: (_, { state }) => clearInterval(state),
  });
  const [error, { rows }] = await Promise.all([run(leaky, ['a']).catch((thrown) => thrown), run(tidy, ['a'])]);
  expect(error.message).toContain('step test left a listening server open for 200ms');
  expect(rows).toEqual([{ key: null, value: 'a' }]);
});
