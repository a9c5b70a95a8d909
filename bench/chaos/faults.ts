import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { HeldTask } from '../../shared/jobs/status.ts';
import { queues } from '../../shared/model/messages.ts';
import { APP_NAMES } from '../../shared/platform/instance.ts';
import { openStore } from '../../shared/store/open.ts';
import type { MongoProxy } from '../../test/support/proxy.ts';
import type { Cluster } from './cluster.ts';
import type { Dice } from './dice.ts';

/** Does its harm and undoes what needs undoing. One that interrupts a job resolves to the time the job took to resume. */
export type Fault = (cluster: Cluster, dice: Dice) => Promise<number | undefined>;

export const RESUME_LIMIT_MS = 10_000;
const POLL_MS = 100;
const GIVE_UP_MS = 120_000;

async function until<Found>(what: string, look: () => Promise<Found | undefined | false>): Promise<Found> {
  for (const deadline = Date.now() + GIVE_UP_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

async function anyInstance(cluster: Cluster, dice: Dice, app: string): Promise<number> {
  const draw = dice.below(2 ** 20);
  return until(`an instance of ${app}`, async () => {
    const pids = [...(await cluster.pids())].filter(([name]) => name.startsWith(`${app}/`));
    return pids[draw % pids.length]?.[1];
  });
}

interface Victim {
  pid: number;
  /** Such as `mapper/2`. */
  name: string;
  worker: string;
  /** A job that is under way, and that needs the victim. */
  job: string;
}

function busyVictim(cluster: Cluster, role: 'mapper' | 'leader'): Promise<Victim> {
  return until(`a busy ${role}`, async () => {
    const pids = await cluster.pids();
    const { leader, workers, jobs } = await cluster.status();
    const online = workers.filter(({ name, state }) => state === 'online' && pids.has(name));
    const worker = online.find((each) =>
      role === 'leader' ? each.name === leader?.name : each.role === 'mapper' && each.tasks.length > 0,
    );
    const task: HeldTask | undefined = (role === 'leader' ? jobs.flatMap(({ tasks }) => tasks) : worker?.tasks)?.[0];
    return (
      worker && task && { pid: pids.get(worker.name) as number, name: worker.name, worker: worker.id, job: task.job }
    );
  });
}

/** A job has resumed once it has ended, or has started an attempt since `lostAt` and left none with the victim. */
async function hasResumed(cluster: Cluster, { job, worker }: Victim, lostAt: number): Promise<boolean> {
  const view = await cluster.job(job).catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));
  if (!view || view.endedAt !== undefined) return true;
  return (
    view.attempts.every((attempt) => attempt.worker !== worker) &&
    [...view.attempts, ...view.timeline].some(({ startedAt }) => startedAt > lostAt)
  );
}

const killBusy =
  (role: 'mapper' | 'leader'): Fault =>
  async (cluster) => {
    const victim = await busyVictim(cluster, role);
    cluster.kill(victim.pid);
    const lostAt = Date.now();
    await until(`job ${victim.job} to resume`, () => hasResumed(cluster, victim, lostAt));
    return Date.now() - lostAt;
  };

/** The victim wakes once it has been replaced, and so wakes believing that its tasks, or the lead, are still its own. */
const freezeBusy =
  (role: 'mapper' | 'leader'): Fault =>
  async (cluster) => {
    const victim = await busyVictim(cluster, role);
    process.kill(victim.pid, 'SIGSTOP');
    const lostAt = Date.now();
    const resumed = until(`job ${victim.job} to resume`, () => hasResumed(cluster, victim, lostAt));
    // Nothing can resume while the victim is frozen with the embedded store's lock, so it wakes in any case.
    await Promise.race([resumed, sleep(RESUME_LIMIT_MS)]);
    process.kill(victim.pid, 'SIGCONT');
    await resumed;
    return Date.now() - lostAt;
  };

const killAny =
  (...apps: string[]): Fault =>
  async (cluster, dice) => {
    const pids = await Promise.all(apps.map((app) => anyInstance(cluster, dice, app)));
    for (const pid of new Set(pids)) cluster.kill(pid);
    return undefined;
  };

const restartSandbox: Fault = async (cluster, dice) => {
  await cluster.sandbox.stop(dice.pick(['SIGKILL', 'SIGKILL', 'SIGTERM']));
  await cluster.start();
  return undefined;
};

/** Messages pile up for a frozen instance, and are then pushed out of every queue by ones that point at nothing. */
const overrunQueues: Fault = async (cluster, dice) => {
  const { binding, queueBytes } = cluster;
  const store = await openStore(binding, { queueBytes });
  const pid = await anyInstance(cluster, dice, dice.pick(APP_NAMES));
  // Another process does the waking, since this one may be held up by the lock of the one that is frozen.
  const frozen = promisify(execFile)('sh', ['-c', `kill -STOP ${pid}; sleep 1.5; kill -CONT ${pid}`]);
  await sleep(700);
  const filler = { type: 'job', job: 'none', worker: 'none', padding: '.'.repeat(queueBytes) };
  for (let n = 0; n < 3; n++) await Promise.all(queues.map((queue) => store.queues.publish(queue, filler)));
  await Promise.all([frozen, store.close()]);
  return undefined;
};

/** Those that apply to any store. */
export const APP_FAULTS: Record<string, Fault> = {
  'kill-mapper': killBusy('mapper'),
  'kill-leader': killBusy('leader'),
  'kill-web': killAny('web'),
  'kill-reducer': killAny('reducer'),
  'kill-notifier': killAny('notifier'),
  'kill-several': killAny('web', 'mapper', 'mapper', 'reducer'),
  'freeze-leader': freezeBusy('leader'),
  'freeze-mapper': freezeBusy('mapper'),
  'overrun-queues': overrunQueues,
  'restart-sandbox': restartSandbox,
};

/** Unlike a frozen victim, this one goes on working, and what it wrote meanwhile arrives after it has been replaced. */
const partitionBusy =
  (proxy: MongoProxy, role: 'mapper' | 'leader'): Fault =>
  async (cluster) => {
    const victim = await busyVictim(cluster, role);
    const heal = proxy.silence(victim.name);
    const lostAt = Date.now();
    await until(`job ${victim.job} to resume`, () => hasResumed(cluster, victim, lostAt)).finally(heal);
    return Date.now() - lostAt;
  };

/** Long enough for the driver to give up on its connections, so that calls are repeated while their first tries wait. */
const LONGEST_PARTITION_MS = 12_000;

const partitionAny =
  (proxy: MongoProxy): Fault =>
  async (cluster, dice) => {
    const heal = proxy.silence(dice.pick([...(await cluster.pids()).keys()]));
    await sleep(dice.below(LONGEST_PARTITION_MS));
    heal();
    return undefined;
  };

/** Those that apply to a store that the apps reach through `proxy`. */
export const partitionFaults = (proxy: MongoProxy): Record<string, Fault> => ({
  'partition-mapper': partitionBusy(proxy, 'mapper'),
  'partition-leader': partitionBusy(proxy, 'leader'),
  'partition-any': partitionAny(proxy),
});
