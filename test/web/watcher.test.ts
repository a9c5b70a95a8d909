import { expect, onTestFinished, test } from 'vitest';
import { Watcher } from '../../web/api/watcher.ts';
import { describeStores, testStore } from '../support/stores.ts';

describeStores('waiting requests', (kind) => {
  test('check a few at a time, and each in its turn, when no message comes', async () => {
    const watcher = await Watcher.start(await testStore(kind));
    onTestFinished(() => watcher.stop());
    let ended = 0;
    const waits = Array.from({ length: 20 }, (_, job) => {
      let checks = 0;
      const { signal } = new AbortController();
      return watcher.until(`job${job}`, async () => ++checks > 1, { signal }).then(() => ended++);
    });
    await Promise.race(waits);
    await new Promise(setImmediate);
    expect(ended).toBe(16);
    await Promise.all(waits);
  });
});
