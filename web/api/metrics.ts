import { Counter, Gauge, Registry } from 'prom-client';
import { readStatus } from '../../shared/jobs/status.ts';
import type { Caller } from '../../shared/model/access.ts';
import type { Web } from './context.ts';

type Sample = [labels: Record<string, string>, value: number];

/** A registry for one scrape. Nothing is sampled between scrapes, so an idle instance stays idle. */
export async function gatherMetrics({ instance, store, traffic }: Web, caller: Caller): Promise<Registry> {
  const registry = new Registry();
  const add = (name: string, help: string, given: number | Sample[], common: Sample[0] = {}): void => {
    const samples: Sample[] = typeof given === 'number' ? [[{}, given]] : given;
    const options = { name, help, labelNames: Object.keys({ ...samples[0]?.[0], ...common }), registers: [registry] };
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
    for (const [labels, value] of samples) metric.labels({ ...labels, ...common }).inc(value);
  };

  const { leader, cluster, queues, workers } = await readStatus(store, caller);
  const { placed, waiting } = cluster;
  const byState = (field: 'count' | 'weight'): Sample[] =>
    Object.entries({ placed, waiting }).map(([state, tally]) => [{ state }, tally[field]]);
  const online = workers.filter(({ state }) => state === 'online');
  add('smelt_leader_up', 'Whether a reducer leads.', leader ? 1 : 0);
  add('smelt_mappers', 'Mappers online.', cluster.mappers);
  add('smelt_reducers', 'Reducers online.', cluster.reducers);
  add('smelt_jobs', 'Jobs that have not ended.', cluster.jobs);
  add('smelt_capacity_bytes', 'The task weight that the online workers can hold.', cluster.capacity);
  add('smelt_tasks', 'Tasks that are placed or waiting.', byState('count'));
  add('smelt_task_weight_bytes', 'Their weight.', byState('weight'));
  add(
    'smelt_queue_depth',
    'Messages that a capped queue keeps.',
    queues.map(({ name, depth }) => [{ queue: name }, depth]),
  );
  add(
    'smelt_worker_resident_bytes',
    "A worker's resident memory.",
    online.map(({ id, name, memory }) => [{ worker: id, name }, memory?.residentBytes ?? 0]),
  );

  // A route sends each scrape to another instance. Without these labels, their counters would make one series that
  // jumps up and down. Prometheus keeps the name `instance` for itself, and two live instances can share an index.
  const own = { instance_index: `${instance.index}`, instance_id: instance.guid };
  const addOwn: typeof add = (name, help, given) => add(name, help, given, own);
  const answers = [...traffic.values()];
  const { user, system } = process.cpuUsage();
  addOwn(
    'smelt_http_requests_total',
    'API requests to this instance.',
    answers.map(({ labels, count }) => [labels, count]),
  );
  addOwn(
    'smelt_http_request_seconds_total',
    'Their duration.',
    answers.map(({ labels, seconds }) => [labels, seconds]),
  );
  addOwn('smelt_store_operations_total', 'Store operations by this instance.', store.usage.operations);
  addOwn('smelt_store_read_bytes_total', 'Bytes that it read from the store.', store.usage.bytesRead);
  addOwn('smelt_store_written_bytes_total', 'Bytes that it wrote to the store.', store.usage.bytesWritten);
  addOwn('process_cpu_seconds_total', "This instance's user and system CPU time.", (user + system) / 1e6);
  addOwn('process_resident_memory_bytes', "This instance's resident memory.", process.memoryUsage.rss());
  return registry;
}
