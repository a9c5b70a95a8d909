import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JobPage } from '../../shared/jobs/answers.ts';
import { LEAST_ADDED, readCatalog } from '../../shared/jobs/catalog.ts';
import type { JobView } from '../../shared/jobs/view.ts';
import { jobs } from '../../shared/model/job.ts';
import { readSettings } from '../../shared/platform/settings.ts';
import { openStore } from '../../shared/store/open.ts';
import { type PastJob, storeHistory } from '../../test/support/history.ts';
import { type Cost, MeteredCluster } from '../../test/support/metered-cluster.ts';
import { withNewDatabase } from '../../test/support/mongod.ts';
import { startSandbox } from '../../test/support/sandbox.ts';
import { aim, type Bench, type Case, type Finding } from '../case.ts';
import { english } from '../inputs/text.ts';
import { formatCount, formatRatio, formatTime, median, repeat, timed } from '../measure.ts';

/** So long that requests which are made together are all sent before one is answered. */
const CHAIN_DELAY_MS = 60;

async function newDatabase(bench: Bench): Promise<string> {
  const server = await bench.mongoServer();
  return withNewDatabase(server);
}

const requests: Case = {
  name: 'requests',
  about: 'What a 10 KB job asks of MongoDB: alone, in a burst, and with the server slowed tenfold',
  async *run(bench) {
    const cluster = await MeteredCluster.start(await newDatabase(bench));
    bench.defer(() => cluster.stop());
    const text = readFileSync(english(10_000), 'utf8');
    const rows = await cluster.words(text);
    const runJob = async (): Promise<void> => {
      if ((await cluster.words(text)) !== rows) throw new Error('A job gave other rows.');
    };
    const typical = async (): Promise<(figure: (cost: Cost) => number) => number> => {
      const costs = await repeat(bench.rounds, () => cluster.costOf(runJob));
      return (figure) => median(costs.map(figure));
    };

    cluster.proxy.delayMs = CHAIN_DELAY_MS;
    const delayed = await typical();
    const [count, inARow] = [delayed((cost) => cost.requests.length), delayed((cost) => cost.inARow)];
    yield { work: '`words`, 10 KB, requests of MongoDB', smelt: `${count}`, ...aim('20', count <= 20) };
    yield { work: 'Those in a row', smelt: `${inARow}`, ...aim('8', inARow <= 8) };
    cluster.proxy.delayMs = 0;

    const size = bench.scaled(300, 20);
    for (const slowdown of [1, 10]) {
      cluster.proxy.slowdown = slowdown;
      const alone = await typical();
      const burst = await cluster.costOf(() => Promise.all(Array.from({ length: size }, runJob)));
      const work = `A burst of ${size}${slowdown > 1 ? ', the server slowed tenfold' : ''}`;
      const [each, eachAlone] = [burst.requests.length / size, alone((cost) => cost.requests.length)];
      const [ms, aloneMs] = [burst.ms / size, alone((cost) => cost.ms)];
      yield {
        work: `${work}: requests for each job`,
        smelt: each.toFixed(1),
        against: `alone ${eachAlone}`,
        ...aim('No more', each <= eachAlone),
      };
      yield {
        work: `${work}: time for each job`,
        smelt: formatTime(ms),
        against: `alone ${formatTime(aloneMs)}`,
        ...aim('No more', ms <= aloneMs),
      };
    }
    const losses = await cluster.losses();
    yield { work: 'Workers thought gone meanwhile', smelt: losses.join('; ') || '0', ...aim('0', losses.length === 0) };
  },
};

const SHORT_HISTORY = 500;
const LIST_TIMES = 31;
/** Whatever the history's length, this many jobs belong to the runner, as many are shared, and as many have failed. */
const RARE_JOBS = 10;

const LISTS: [role: string, query: string, found: number][] = [
  ['admin', '', 50],
  ['admin', 'search=report-7.', 1],
  ['admin', 'search=no-such-file', 0],
  ['admin', 'state=failed', RARE_JOBS],
  ['runner', '', 2 * RARE_JOBS + 1],
  ['runner', 'search=report-0.', 1],
  ['viewer', '', RARE_JOBS],
  ['viewer', 'search=no-such-file', 0],
];

/** The median time of each of `LISTS`, and then the time that the leader took to catalog the history. */
async function timeLists(length: number, mongodb: string | undefined): Promise<number[]> {
  const sandbox = await startSandbox({ mongodb });
  const store = await openStore(
    mongodb ? { uri: mongodb } : { embedded: join(sandbox.data, 'store') },
    readSettings({}),
  );
  try {
    const tokens: Record<string, string> = { admin: sandbox.token };
    const ask = async <Answer>(role: string, path: string, init?: RequestInit): Promise<Answer> => {
      const answer = await fetch(`${sandbox.url}/api${path}`, {
        ...init,
        headers: { authorization: `Bearer ${tokens[role]}` },
      });
      if (!answer.ok) throw new Error(await answer.text());
      return answer.json() as Promise<Answer>;
    };
    for (const role of ['runner', 'viewer']) {
      tokens[role] = (
        await ask<{ token: string }>('admin', `/tokens?name=${role}&role=${role}`, { method: 'POST' })
      ).token;
    }
    const model = await ask<JobView>('runner', '/jobs?blueprint=words&wait=true', { method: 'POST', body: 'oak elm' });
    const owner = (await store.records.get(jobs, model.id))?.value.owner;
    const past = Array.from({ length }, (_, n): PastJob => {
      const place = n % (length / RARE_JOBS);
      return {
        file: `report-${n}.txt`,
        owner: place === 0 ? owner : undefined,
        shared: place === 1 || undefined,
        state: place === 2 ? 'failed' : 'done',
      };
    });
    // A leader that starts on a history with no catalog is what an upgrade from 0.1.0 gives.
    await sandbox.scale('reducer', 0);
    const ids = await storeHistory(store, model.id, past);
    await sandbox.scale('reducer', 1);
    const catalogMs = await timed(async () => {
      while (((await readCatalog(store))?.value.through ?? '') < ids[length - LEAST_ADDED]) await sleep(200);
    });
    const times = [];
    for (const [role, query, found] of LISTS) {
      const list = async (): Promise<void> => {
        const page = await ask<JobPage>(role, `/jobs?${query}`);
        if (page.jobs.length !== found)
          throw new Error(`${role} got ${page.jobs.length} jobs for "${query}", not ${found}.`);
      };
      times.push(median(await repeat(LIST_TIMES, () => timed(list))));
    }
    return [...times, catalogMs];
  } finally {
    await store.close();
    await sandbox.stop();
  }
}

async function* compareLists(bench: Bench, where: string, server?: string): AsyncGenerator<Finding> {
  const length = Math.round(bench.scaled(50_000, SHORT_HISTORY) / RARE_JOBS) * RARE_JOBS;
  const short = await timeLists(SHORT_HISTORY, server && withNewDatabase(server));
  const long = await timeLists(length, server && withNewDatabase(server));
  const history = `${formatCount(length)} jobs ${where}`;
  for (const [index, [role, query]] of LISTS.entries()) {
    const ratio = long[index] / short[index];
    yield {
      work: `${history}, listed by ${role}${query && `, \`${query}\``}`,
      smelt: formatTime(long[index]),
      against: `${SHORT_HISTORY} jobs ${formatTime(short[index])}: **${formatRatio(ratio)}**`,
      ...aim('3x', ratio <= 3),
    };
  }
  yield { work: `${history}, making the catalog once`, smelt: formatTime(long[LISTS.length]) };
}

const history: Case = {
  name: 'history',
  about: 'Listing and searching 50,000 jobs against 500, for each role, on both stores',
  async *run(bench) {
    yield* compareLists(bench, 'on the embedded store');
    yield* compareLists(bench, 'on MongoDB', await newDatabase(bench));
  },
};

export const storeLoadCases: Case[] = [requests, history];
