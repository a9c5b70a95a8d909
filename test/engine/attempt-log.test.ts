import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { logs } from '../../shared/model/log.ts';
import { RunningAttempt } from '../../shared/worker/running-attempt.ts';
import { describeStores, testStore } from '../support/stores.ts';

describeStores("an attempt's log", (kind) => {
  test('is stored before the attempt reports, even if a write of it is under way', async () => {
    const store = await testStore(kind);
    const put = store.records.put.bind(store.records);
    const slowPut = vi.spyOn(store.records, 'put').mockImplementation(async (...write) => {
      await expect.poll(() => hasEnded).toBe(true);
      await nextTurn();
      await put(...write);
    });
    const line = { at: 1, step: 'main', level: 'log', text: 'hello' };
    let hasEnded = false;
    const thread = {
      alive: true,
      async run(_, { log }) {
        log(line);
        await expect.poll(() => slowPut).toHaveBeenCalled();
        hasEnded = true;
        return {};
      },
    };
    const app = { store, connections: new Map() };
    const attempt = { id: 'a', worker: 'w', task: { spec: { kind: 'fused' } } };
    await new RunningAttempt(app, { id: 'j', params: {} }, attempt, { flow: {} }, thread).run();
    expect((await store.records.list(logs)).map(({ value }) => value.lines)).toEqual([[line]]);
  });
});
