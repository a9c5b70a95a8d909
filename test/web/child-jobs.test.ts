import { expect, onTestFinished, test } from 'vitest';
import { AccessCache } from '../../shared/jobs/access.ts';
import { removeJob } from '../../shared/jobs/cleanup.ts';
import { newJobId } from '../../shared/jobs/id.ts';
import { ADMIN } from '../../shared/model/access.ts';
import { children, jobs } from '../../shared/model/job.ts';
import { type ChildWork, childJob, MOST_CHILDREN } from '../../web/api/child-job.ts';
import { findJob } from '../../web/api/job-records.ts';
import { Watcher } from '../../web/api/watcher.ts';
import { describeStores } from '../support/stores.ts';
import { emptyStore, holder, testWeb } from '../support/web.ts';

const grep = (text: string): ChildWork => ({ blueprint: 'grep', params: { text } });

describeStores('child jobs', (kind) => {
  async function setUp(limits = {}) {
    const web = await testWeb(await emptyStore(kind));
    const { store } = web;
    const watcher = await Watcher.start(store);
    onTestFinished(() => watcher.stop());
    const context = { ...web, watcher, accessCache: new AccessCache(store), signingKey: '', traffic: new Map() };
    const [ada, bob] = [await holder(web, 'ada', 'runner', limits), await holder(web, 'bob', 'runner')];
    const make = async (api: typeof ada, query = '') =>
      findJob(store, (await api.post(`/api/jobs?blueprint=words${query}`).send('oak elm').expect(201)).body.id);
    const parent = await make(ada);
    const ask = (work: ChildWork) => childJob({ web: context, caller: ADMIN, request: { url: '/' } }, parent, work);
    const stored = async () => (await store.records.list(jobs)).map(({ id }) => id);
    return { web, store, ada, bob, make, parent, ask, stored };
  }

  test('are made once, unlisted, private to their parent’s owner, and deleted with it', async () => {
    const { web, store, ada, bob, parent, ask, stored } = await setUp();
    const [first, twin, other] = await Promise.all([ask(grep('oak')), ask(grep('oak')), ask(grep('elm'))]);
    expect([twin.id, (await ask(grep('oak'))).id]).toEqual([first.id, first.id]);
    expect((await stored()).sort()).toEqual([parent.id, first.id, other.id].sort());
    for (const api of [web.api, ada]) expect((await api.get('/api/jobs')).body.jobs).toMatchObject([{ id: parent.id }]);

    await ada.put(`/api/jobs/${parent.id}/share`).expect(200);
    await ada.put(`/api/jobs/${first.id}/share`).expect(403);
    await ada.get(`/api/jobs/${first.id}`).expect(200);
    await bob.get(`/api/jobs/${first.id}`).expect(404);

    await removeJob(store, parent.id);
    expect([await stored(), await store.records.list(children), await store.blobs.list('inputs')]).toEqual([
      [],
      [],
      [],
    ]);
  });

  test('that read another job are no more visible than it, and go with it too', async () => {
    const { store, ada, bob, make, parent, ask, stored } = await setUp();
    const [open, closed] = [await make(bob, '&open=true'), await make(bob, '&open=true')];
    await bob.put(`/api/jobs/${open.id}/share`).expect(200);
    const [seen, unseen] = await Promise.all(
      [await findJob(store, open.id), closed].map((job) =>
        ask({ ...grep('oak'), results: [{ job, file: 'a.jsonl' }] }),
      ),
    );
    await expect.poll(stored).toHaveLength(5);
    await ada.get(`/api/jobs/${unseen.id}`).expect(404);
    await bob.get(`/api/jobs/${seen.id}`).expect(404);
    await ada.get(`/api/jobs/${seen.id}`).expect(200);
    await bob.delete(`/api/jobs/${open.id}/share`).expect(200);
    await ada.get(`/api/jobs/${seen.id}`).expect(404);

    for (const { id } of [open, closed]) await removeJob(store, id);
    expect([await stored(), await store.records.list(children)]).toEqual([[parent.id], []]);
  });

  test('count against the owner’s limits, and only the newest are kept', async () => {
    const { store, parent, ask, stored } = await setUp({ 'max-jobs': 1 });
    const old = Array.from({ length: MOST_CHILDREN + 1 }, (_, index) => newJobId(1000 + index));
    await Promise.all(old.map((job) => store.records.put(children, `${parent.id}/${job}`, { job })));
    expect((await ask(grep('oak'))).problem?.code).toBe('too-many-jobs');
    expect(await stored()).toEqual([parent.id]);
    expect((await store.records.list(children)).map(({ value }) => value.job)).toEqual(old.slice(2));
  });
});
