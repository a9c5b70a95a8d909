import { expect, test } from 'vitest';
import { describeStores } from '../support/stores.ts';
import { emptyStore, testWeb } from '../support/web.ts';

describeStores('metrics', (kind) => {
  test('two instances share the series of the cluster and no others, even with one index', async () => {
    const store = await emptyStore(kind);
    const seriesOf = async (guid: string) => {
      const { api } = await testWeb(store, { CF_INSTANCE_INDEX: '1', CF_INSTANCE_GUID: guid });
      await api.get('/api/jobs').expect(200);
      return (await api.get('/metrics').expect(200)).text.match(/^\w\S*/gm);
    };
    const [first, second] = [await seriesOf('old'), await seriesOf('new')];
    const shared = first.filter((series) => second.includes(series));
    expect(shared).toContain('smelt_leader_up');
    expect(shared.filter((series) => /_total|^process_/.test(series))).toEqual([]);
    expect(first).toContain('process_cpu_seconds_total{instance_index="1",instance_id="old"}');
  });
});
