// Another process on the same store: `peer.ts BINDING QUEUE_BYTES ROLE NAME COUNT`.
import { openStore } from '../../shared/store/open.ts';

const [binding, queueBytes, role, name, count] = process.argv.slice(2);
const store = await openStore(JSON.parse(binding), { queueBytes: Number(queueBytes) });
const { records, queues, blobs } = store;
const counters = { name: 'counters' };

const roles = {
  publish: (n) => queues.publish({ name: 'news' }, [name, n]),

  /** Adds 1 to a shared counter, which also names a blob that was written first. Prints each acknowledged total. */
  async count(n) {
    const blob = `counted/${name}/${n}`;
    await blobs.write(blob, Buffer.alloc(20_000, blob));
    for (;;) {
      const stored = await records.get(counters, 'total');
      const total = (stored?.value.total ?? 0) + 1;
      if (await records.swap(counters, 'total', stored?.version, { total, blob, padding: '.'.repeat(50_000) })) {
        await queues.publish({ name: 'news' }, total);
        return console.log(total);
      }
    }
  },
};

for (let n = 0; n < Number(count); n++) await roles[role](n);
await store.close();
