import { expect, test } from 'vitest';
import { describeStores, testStore } from '../support/stores.ts';
import { listen, news, upTo } from './listen.ts';

describeStores('queues', (kind) => {
  test('a tail on an empty queue gets what comes later, in order', async () => {
    const store = await testStore(kind);
    const { heard } = await listen(store);
    expect(await store.queues.depth(news)).toBe(0);
    const messages = [...upTo(30), { $set: '\ud800é😀', 'a.b': null }, 'last'];
    for (const message of messages) await store.queues.publish(news, message);
    await expect.poll(() => heard).toEqual(messages);
    expect(await store.queues.depth(news)).toBe(32);
  });

  test('a tail gets neither earlier messages nor those of another queue', async () => {
    const store = await testStore(kind);
    await store.queues.publish(news, 'earlier');
    const { heard } = await listen(store);
    await store.queues.publish({ name: 'news-2' }, 'elsewhere');
    await store.queues.publish(news, 'later');
    await expect.poll(() => heard).toEqual(['later']);
  });

  test('a message with an address goes only to the listener with that address', async () => {
    const store = await testStore(kind);
    const tails = [await listen(store, news, 'a'), await listen(store, news, 'b'), await listen(store)];
    for (const to of ['a', 'b', 'a', undefined]) await store.queues.publish(news, `for ${to ?? 'all'}`, to);
    await expect
      .poll(() => tails.map(({ heard }) => heard))
      .toEqual([['for a', 'for a', 'for all'], ['for b', 'for all'], ['for all']]);
  });

  test('an aborted tail hears no more', async () => {
    const store = await testStore(kind);
    const [stopped, going] = [await listen(store), await listen(store)];
    stopped.stop();
    await store.queues.publish(news, 1);
    await expect.poll(() => going.heard).toEqual([1]);
    expect(stopped.heard).toEqual([]);
  });

  test('many waiting tails do not hold up other calls', async () => {
    const store = await testStore(kind);
    const tails = await Promise.all(upTo(12).map(() => listen(store)));
    await store.queues.publish(news, 1);
    await expect.poll(() => tails.map(({ heard }) => heard)).toEqual(upTo(12).map(() => [1]));
  });

  test('a queue keeps no more than its size', async () => {
    const store = await testStore(kind, 4096);
    for (const n of upTo(100)) await store.queues.publish(news, `${n}`.padEnd(200));
    expect(await store.queues.depth(news)).toBeGreaterThan(10);
    expect(await store.queues.depth(news)).toBeLessThan(30);
  });
});
