import { NO_LEADER, readStatus } from '../../shared/jobs/status.ts';
import type { Caller } from '../../shared/model/access.ts';
import type { App } from '../../shared/model/app.ts';
import type { StateChange, WorkerHistory } from '../../shared/model/leader.ts';
import { hasLeft } from '../../shared/scheduling/worker-state.ts';
import type { Commands } from './commands.ts';
import { drawBars, percentOf } from './drawings/bars.ts';

const CHANGES_SHOWN = 10;
const NO_MAPPER = 'No mapper is online, so jobs wait.';

type ShownChange = Omit<StateChange, 'state'> & { name: string; state: string };

const startOf = ({ changes }: WorkerHistory): number => changes[0]?.at ?? Number.POSITIVE_INFINITY;

/** A restart makes a new worker of the same name, and the leader gives up on the old one only some heartbeats later. */
function successorOf(worker: WorkerHistory, all: WorkerHistory[]): WorkerHistory | undefined {
  const later = all.filter((other) => other.name === worker.name && startOf(other) > startOf(worker));
  return worker.state === 'online' ? undefined : later.sort((a, b) => startOf(a) - startOf(b))[0];
}

/** Newest first. What befell a worker after another had taken its name is shown as one restart. */
function changesOf(workers: WorkerHistory[]): ShownChange[] {
  const changes = workers.flatMap((worker): ShownChange[] => {
    const successor = successorOf(worker, workers);
    const replacedAt = successor ? startOf(successor) : Number.POSITIVE_INFINITY;
    const before = worker.changes.filter(({ at }) => at < replacedAt);
    const restart = { at: replacedAt - 1, state: 'restarted', cause: 'a new instance took its place' };
    return [...before, ...(before.length < worker.changes.length ? [restart] : [])].map((change) => ({
      name: worker.name,
      ...change,
    }));
  });
  return changes.reverse().sort((a, b) => b.at - a.at);
}

export async function clusterPage({ store }: App, caller: Caller, commands: Commands): Promise<object> {
  const status = await readStatus(store, caller);
  const { leader, cluster, workers } = status;
  const noMapper = cluster.mappers === 0 && { reason: NO_MAPPER, command: commands.scale('mapper', 1) };
  return {
    ...status,
    trouble: leader ? noMapper : commands.explainWait(NO_LEADER),
    present: workers
      .filter((worker) => !hasLeft(worker.state) && !successorOf(worker, workers))
      .map((worker) => ({
        ...worker,
        leads: worker.name === leader?.name,
        memoryPercent: worker.memory && percentOf(worker.memory.residentBytes, worker.memory.limitBytes),
      })),
    jobs: status.jobs.map((job) => ({
      ...job,
      waitingFor: job.waitingFor && commands.explainWait(job.waitingFor).reason,
    })),
    changes: changesOf(workers).slice(0, CHANGES_SHOWN),
    queues: drawBars(status.queues.map(({ name, depth }) => ({ label: name, value: depth }))),
    scale: commands.scale('mapper', cluster.mappers + 2),
  };
}
