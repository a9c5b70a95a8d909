import { NO_LEADER, readStatus } from '../../shared/jobs/status.ts';
import type { Caller } from '../../shared/model/access.ts';
import type { App } from '../../shared/model/app.ts';
import { hasLeft } from '../../shared/scheduling/worker-state.ts';
import { drawBars, percentOf } from './drawings/bars.ts';

const CHANGES_SHOWN = 10;
const NO_MAPPER = 'No mapper is online, so jobs wait. The command below adds some.';

export async function clusterPage({ store, instance }: App, caller: Caller): Promise<object> {
  const status = await readStatus(store, caller);
  const { leader, cluster, workers } = status;
  return {
    ...status,
    trouble: leader ? cluster.mappers === 0 && NO_MAPPER : NO_LEADER,
    present: workers
      .filter(({ state }) => !hasLeft(state))
      .map((worker) => ({
        ...worker,
        leads: worker.name === leader?.name,
        memoryPercent: worker.memory && percentOf(worker.memory.residentBytes, worker.memory.limitBytes),
      })),
    changes: workers
      .flatMap(({ name, changes }) => changes.map((change) => ({ name, ...change })))
      .reverse()
      .sort((a, b) => b.at - a.at)
      .slice(0, CHANGES_SHOWN),
    queues: drawBars(status.queues.map(({ name, depth }) => ({ label: name, value: depth }))),
    scale: `${instance.sandbox ? 'smelt' : 'cf'} scale mapper -i ${cluster.mappers + 2}`,
  };
}
