// Another process on the same store: `peer.ts BINDING QUEUE_BYTES ROLE NAME COUNT`.
import { openStore } from '../../shared/store/open.ts';

const [binding, queueBytes, role, name, count] = process.argv.slice(2);
const open = () => openStore(JSON.parse(binding), { queueBytes: Number(queueBytes) });
let store = await open();
const counters = { name: 'counters' };

const roles = {
  publish: (n) => store.queues.publish({ name: 'news' }, [name, n]),

  async reopen(n) {
    await store.close();
    store = await open();
    if (n === 0) console.log('reopened');
  },

  /** Adds 1 to a shared counter, which also names a blob that was written first. Prints each acknowledged total. */
  async count(n) {
    const { records, queues, blobs } = store;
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
