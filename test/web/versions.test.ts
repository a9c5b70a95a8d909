import { describe, expect, test } from 'vitest';
import { published } from '../../shared/jobs/assets.ts';
import { sweepInputs } from '../../shared/jobs/cleanup.ts';
import { jobs } from '../../shared/model/job.ts';
import { readExtent } from '../../shared/store/extent.ts';
import { update } from '../../shared/store/update.ts';
import { descriptorWith, emptyStore, holder, putAsset, testWeb } from '../support/web.ts';

describe.each(['embedded', 'mongodb'] as const)('versions of a published name, on the %s store', (kind) => {
  async function publisher() {
    const web = await testWeb(await emptyStore(kind));
    const { api, store } = web;
    const shipped = async (code: string, sideFiles = {}) => {
      return { descriptor: descriptorWith(['in']), code: await putAsset(api, code), sideFiles };
    };
    return {
      web,
      api,
      store,
      shipped,
      async publish(...what: Parameters<typeof shipped>) {
        const body = await shipped(...what);
        return (await api.put('/api/blueprints/tags').send(body).expect(200)).body.version;
      },
      run: async (query: string) => (await api.post(`/api/jobs?blueprint=${query}`).send('oak').expect(201)).body,
      rerun: async (id: string, query = '') => (await api.post(`/api/jobs/${id}/rerun?${query}`).expect(201)).body,
      versions: async () => (await api.get('/api/blueprints/tags')).body.versions.map(({ version }) => version),
      async codeOf({ id }) {
        return String(await readExtent(store.blobs, (await store.records.get(jobs, id)).value.bundle));
      },
    };
  }

  test('a job shows its version, and a rerun takes the latest unless it names another', async () => {
    const { web, api, publish, run, rerun, codeOf } = await publisher();
    const [list, extra] = [await putAsset(api, 'list'), await putAsset(api, 'extra')];
    expect([await publish('one', { list }), await publish('one', { list })]).toEqual([1, 1]);
    const first = await run(`tags&side.extra=${extra}`);
    expect(first).toMatchObject({ blueprint: 'tags', version: 1 });
    expect(await publish('two')).toBe(2);

    const latest = await rerun(first.id);
    expect([latest.version, await codeOf(latest), latest.options.sideFiles]).toEqual([2, 'two', ['extra']]);
    expect(await codeOf(await rerun(first.id, 'blueprint=tags@1'))).toBe('one');
    expect((await api.get(`/jobs/${first.id}/again`)).text).toMatch(/checked>tags@2<.*value="tags@1"/s);
    await (await holder(web, 'ada', 'runner')).post('/api/jobs?blueprint=tags@1').send('oak').expect(201);
    await api.post('/api/jobs?blueprint=tags@3').expect(400, /The versions of tags are: 1, 2/);
  });

  test('earlier versions outlast the sweep until they are withdrawn, and no number is used twice', async () => {
    const { api, store, publish, run, versions, codeOf } = await publisher();
    const numbers = await Promise.all(['a', 'b', 'c'].map((code) => publish(code)));
    expect(numbers.toSorted()).toEqual([1, 2, 3]);
    await sweepInputs(store, Date.now() + 1e10, 0);
    expect(await codeOf(await run('tags@1'))).toBe('abc'[numbers.indexOf(1)]);

    await api.delete('/api/blueprints/tags@3').expect(409);
    await api.delete('/api/blueprints/tags@2').expect(204);
    expect(await versions()).toEqual([1, 3]);
    await api.delete('/api/blueprints/tags').expect(204);
    await api.get('/api/blueprints/tags@1').expect(404);
    expect([await publish('d'), await versions()]).toEqual([4, [4]]);
  });

  test('what was published before there were versions is version 1, and its jobs rerun on the latest', async () => {
    const { store, shipped, publish, run, rerun, versions, codeOf } = await publisher();
    await store.records.put(published, 'tags', { ...(await shipped('old')), publishedAt: 0 });
    const old = await run('tags');
    expect(old.version).toBe(1);
    await update(store.records, jobs, old.id, (job) => ({ ...job, published: undefined }));
    expect([await publish('new'), await versions()]).toEqual([2, [1, 2]]);
    expect(await codeOf(await rerun(old.id))).toBe('new');
  });
});
